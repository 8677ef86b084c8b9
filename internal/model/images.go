package model

import (
	"bytes"
	"encoding/base64"
	"encoding/json"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Image is a picture in a result.
type Image struct {
	Type string
	Data []byte
}

// imagesOf takes the images out of an MCP server's result, so that a model sees them as it would have directly.
func imagesOf(r *api.Result) (rest json.RawMessage, images []Image) {
	if r.Request.Method != tool.MethodMCP || !bytes.Contains(r.Data, []byte(`"image"`)) {
		return r.Data, nil
	}
	data, _ := doc.ParseJSON("data", r.Data) // what cannot be read has no parts
	parts, _ := data.([]any)
	if structured, ok := data.(*doc.Object); ok { // the protocol's own servers repeat their parts there
		parts = structured.List("content")
	}
	for _, v := range parts {
		part, _ := v.(*doc.Object)
		if part.Str("type") != "image" || part.Str("mimeType") == "" {
			continue
		}
		if pixels, err := base64.StdEncoding.DecodeString(part.Str("data")); err == nil && len(pixels) > 0 {
			images = append(images, Image{Type: part.Str("mimeType"), Data: pixels})
			part.Delete("data")
			part.Set("attached", true)
		}
	}
	if images == nil {
		return r.Data, nil
	}
	return doc.Marshal(data), images
}
