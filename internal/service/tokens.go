package service

import (
	"context"

	"github.com/errand/errand/internal/tokens"
)

// CreateToken mints an agent's token for a server on this store, no wider than the caller.
func CreateToken() Op[tokens.Wanted, *tokens.Made] {
	return newOp("POST /v1/tokens", func(ctx context.Context, v view, w tokens.Wanted) (*tokens.Made, error) {
		return tokens.Mint(ctx, v.Accounts, v.caller, w)
	})
}
