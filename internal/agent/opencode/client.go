package opencode

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

const username = "opencode"

var errNotFound = errors.New("not found")

// apiClient calls the server's HTTP API.
type apiClient struct {
	address    string
	password   string
	httpClient http.Client
}

func newAPIClient(address, password string) *apiClient {
	// Unlike the default transport, this one ignores proxy variables.
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 8}
	return &apiClient{address: address, password: password, httpClient: http.Client{Transport: transport}}
}

// allowInvalidUTF8 accepts the unpaired surrogates that model output can contain.
func allowInvalidUTF8() json.Options { return jsontext.AllowInvalidUTF8(true) }

// sendRequest returns the body of a successful response, which the caller must close.
func (client *apiClient) sendRequest(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+client.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(username, client.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.httpClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("opencode: %w", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("opencode: %s: %w", path, errNotFound)
	}
	errorBody, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	logging.DebugOnError(err, "read opencode error response")
	return nil, fmt.Errorf("opencode: %s: %s: %s", path, response.Status, sanitize.Line(string(errorBody), 600))
}

func (client *apiClient) call[Result any](ctx context.Context, method, path string, requestBody []byte) (result Result, err error) {
	responseBody, err := client.sendRequest(ctx, method, path, requestBody)
	if err != nil {
		return result, err
	}
	defer responseBody.Close()
	if err := json.UnmarshalRead(responseBody, &result, allowInvalidUTF8()); err != nil {
		return result, fmt.Errorf("opencode: %s: %w", path, err)
	}
	return result, nil
}

func (client *apiClient) get[Result any](ctx context.Context, path string) (Result, error) {
	return client.call[Result](ctx, http.MethodGet, path, nil)
}

func (client *apiClient) post[Result, Body any](ctx context.Context, path string, body Body) (result Result, err error) {
	data, err := json.Marshal(body, allowInvalidUTF8())
	if err != nil {
		return result, err
	}
	return client.call[Result](ctx, http.MethodPost, path, data)
}

// subscribe returns once the event stream has started. A goroutine then passes each
// event to handle, in order, and the error that ends the stream to reportError.
func (client *apiClient) subscribe(ctx context.Context, handle func(context.Context, serverEvent), reportError func(error)) error {
	body, err := client.sendRequest(ctx, http.MethodGet, "/event", nil)
	if err != nil {
		return err
	}
	stream := bufio.NewReader(body)
	if _, err := stream.Peek(1); err != nil {
		return errors.Join(fmt.Errorf("opencode event stream did not start: %w", err), body.Close())
	}
	go func() {
		defer body.Close()
		reportError(readEvents(ctx, stream, handle))
	}()
	return nil
}

func readEvents(ctx context.Context, stream *bufio.Reader, handle func(context.Context, serverEvent)) error {
	for {
		line, err := stream.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("opencode event stream ended: %w", err)
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		var event serverEvent
		if err := json.Unmarshal(data, &event, allowInvalidUTF8()); err != nil {
			logging.DebugOnError(err, "decode opencode event", "bytes", len(data))
			continue
		}
		handle(ctx, event)
	}
}
