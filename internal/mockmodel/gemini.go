package mockmodel

import (
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"path"
	"strings"
)

type geminiMessage struct {
	Role  string `json:"role"`
	Parts []struct {
		Text   string `json:"text"`
		Result struct {
			Response struct {
				Output string `json:"output"`
				Error  string `json:"error"`
			} `json:"response"`
		} `json:"functionResponse"`
	} `json:"parts"`
}

func (m geminiMessage) joinText() string {
	var texts []string
	for _, part := range m.Parts {
		texts = append(texts, part.Text+part.Result.Response.Output+part.Result.Response.Error)
	}
	return strings.Join(texts, "\n")
}

// serveGemini implements the Gemini API. urlPath ends in MODEL:generateContent or
// MODEL:streamGenerateContent.
func (s *Server) serveGemini(writer http.ResponseWriter, request Request, urlPath string) error {
	var payload struct {
		System   geminiMessage   `json:"systemInstruction"`
		Contents []geminiMessage `json:"contents"`
		Tools    []struct {
			Functions []jsontext.Value `json:"functionDeclarations"`
		} `json:"tools"`
	}
	if err := decodeJSON(request.Body, &payload); err != nil {
		return err
	}
	model, method, _ := strings.Cut(path.Base(urlPath), ":")
	request.Model = model
	request.System = payload.System.joinText()
	for _, message := range payload.Contents {
		request.appendMessage(message.Role == "model", message.joinText())
	}
	for _, group := range payload.Tools {
		if err := request.appendTools("", group.Functions); err != nil {
			return err
		}
	}
	reply := s.runScript(request)
	switch {
	case reply.isFailure():
		writeFailure(writer, reply, encodeGeminiError)
	case method == "streamGenerateContent":
		newEventStream(writer).writeData(encodeGeminiReply(reply))
	default:
		writeJSON(writer, http.StatusOK, encodeGeminiReply(reply))
	}
	return nil
}

func encodeGeminiReply(reply Reply) string {
	var parts []string
	if reply.Text != "" {
		parts = append(parts, fmt.Sprintf(`{"text":%s}`, QuoteJSON(reply.Text)))
	}
	for _, call := range reply.Calls {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"id":%s,"name":%s,"args":%s}}`, QuoteJSON(call.ID), QuoteJSON(call.Name), call.Input))
	}
	// This API includes cached tokens in the prompt count, and has no cache write count.
	promptTokens := countPromptTokens()
	return fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		strings.Join(parts, ","), promptTokens, ReplyUsage.CacheRead, ReplyUsage.Output, promptTokens+ReplyUsage.Output)
}
