package mockmodel

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
)

// Request is one model request, in a form common to all the APIs.
type Request struct {
	ReceivedAt time.Time
	Body       []byte
	Model      string
	System     string
	Tools      []Tool
	FirstText  string // the text before the model's first reply
	NewText    string // the text after the model's last reply, tool results included
	Text       string // the text of all messages, tool calls excluded
	ReplyCount int    // the number of earlier replies in the session
	Bill       Bill   // zero unless the prompt cache is enabled
}

func (r *Request) appendMessage(fromModel bool, text string) {
	r.Text += text + "\n"
	if fromModel {
		r.ReplyCount++
		r.NewText = ""
		return
	}
	r.NewText += text + "\n"
	if r.ReplyCount == 0 {
		r.FirstText = r.NewText
	}
}

// toolDefinition is a tool or, in the Responses API, a namespace of tools.
type toolDefinition struct {
	Type  string           `json:"type"`
	Name  string           `json:"name"`
	Tools []jsontext.Value `json:"tools"`
}

func (r *Request) appendTools(namePrefix string, schemas []jsontext.Value) error {
	for _, schema := range schemas {
		var tool toolDefinition
		if err := decodeJSON(schema, &tool); err != nil {
			return err
		}
		r.Tools = append(r.Tools, Tool{Name: namePrefix + tool.Name, Schema: schema})
	}
	return nil
}

// Tool is a tool that a Request offers.
type Tool struct {
	Name   string
	Schema jsontext.Value // the complete definition, as sent
}

// Reply is a script's response: text, tool calls, or an HTTP error.
type Reply struct {
	Text    string
	Calls   []Call
	Status  int     // if not 0, the HTTP status with which the request fails
	Failure Failure // if it has a Kind, the request fails as the real API does
}

// Call is a tool call in a Reply.
type Call struct {
	ID    string
	Name  string
	Input jsontext.Value
}

// TextReply returns a Reply that ends the turn.
func TextReply(text string) Reply { return Reply{Text: text} }

// ToolCallReply returns a Reply that calls tools.
func ToolCallReply(calls ...Call) Reply { return Reply{Calls: calls} }

// NewCall returns a Call with a random ID. It panics if input cannot be encoded as JSON.
func NewCall[T any](name string, input T) Call {
	encodedInput, err := json.Marshal(input)
	if err != nil {
		panic(err)
	}
	return Call{ID: "toolu_" + rand.Text(), Name: name, Input: encodedInput}
}

// Usage is the token counts of one reply.
type Usage struct{ Input, Output, CacheRead, CacheWrite int64 }

// ReplyUsage is the usage that the server reports for every reply, unless its prompt cache is enabled.
var ReplyUsage = Usage{Input: 10, Output: 5, CacheRead: 100, CacheWrite: 20}

// countPromptTokens returns the input tokens of ReplyUsage, cached and uncached.
func countPromptTokens() int64 {
	return ReplyUsage.Input + ReplyUsage.CacheRead + ReplyUsage.CacheWrite
}
