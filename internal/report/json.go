package report

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
)

// WriteJSON streams the report as one line of JSON.
func (r *Report) WriteJSON(ctx context.Context, output io.Writer) error {
	type loadedTask Task // a distinct type, so that encodeTask does not recurse
	encodeTask := func(encoder *jsontext.Encoder, task *Task) error {
		result, err := r.loadResult(ctx, *task)
		if err != nil {
			return err
		}
		loaded := loadedTask(*task)
		loaded.Result = result
		return json.MarshalEncode(encoder, &loaded)
	}
	encoder := jsontext.NewEncoder(output, jsontext.AllowInvalidUTF8(true))
	return json.MarshalEncode(encoder, r, json.WithMarshalers(json.MarshalToFunc(encodeTask)))
}
