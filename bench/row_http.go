package main

import "context"

func execHTTP(ctx context.Context, b *bench) ([]line, error) {
	p, err := b.github(ctx, b.provider)
	if err != nil {
		return nil, err
	}
	ours, curl, err := b.besideCurl(ctx, p, b.provider)
	if err != nil {
		return nil, err
	}
	return []line{ratio("One `exec` over plain HTTP", ours, "curl", curl, 1.6)}, nil
}
