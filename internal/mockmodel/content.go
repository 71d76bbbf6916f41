package mockmodel

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"teams/internal/logging"
)

// textContent decodes a JSON string, or an array of content blocks, to its text.
type textContent string

func (c *textContent) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '[' {
		return decodeJSON(data, (*string)(c))
	}
	var blocks []struct {
		Text    string      `json:"text"`
		Content textContent `json:"content"`
	}
	if err := decodeJSON(data, &blocks); err != nil {
		return err
	}
	var texts []string
	for _, block := range blocks {
		texts = append(texts, block.Text+string(block.Content))
	}
	*c = textContent(strings.Join(texts, "\n"))
	return nil
}

// roleMessage is a message of the Anthropic Messages and OpenAI Chat Completions APIs.
type roleMessage struct {
	Role    string      `json:"role"`
	Content textContent `json:"content"`
}

// decodeJSON accepts invalid UTF-8, which agents forward from tool output.
func decodeJSON[T any](data []byte, value *T) error {
	return json.Unmarshal(data, value, jsontext.AllowInvalidUTF8(true))
}

// QuoteJSON returns text as a JSON string. Invalid UTF-8 is replaced by U+FFFD.
func QuoteJSON(text string) []byte {
	quoted, err := jsontext.AppendQuote(nil, text)
	logging.DebugOnError(err, "quote JSON string")
	return quoted
}
