package codex

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"teams/internal/logging"
)

// rpcClient implements JSON-RPC over a WebSocket, without the "jsonrpc" field.
type rpcClient struct {
	socket           *websocket.Conn
	lastRequestID    atomic.Int64
	responseChannels sync.Map // request ID to chan rpcMessage
	closed           chan struct{}
}

// rpcMessage is a request, a response, or a notification, which has no ID.
type rpcMessage struct {
	ID     jsontext.Value `json:"id,omitzero"`
	Method string         `json:"method,omitzero"`
	Params jsontext.Value `json:"params,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  *rpcError      `json:"error,omitzero"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (err *rpcError) Error() string { return err.Message }

const codeMethodNotFound = -32601

var errConnectionClosed = errors.New("codex closed its connection")

// allowInvalidUTF8 accepts the unpaired surrogates that model output can contain.
func allowInvalidUTF8() json.Options { return jsontext.AllowInvalidUTF8(true) }

func dialRPC(ctx context.Context, socketPath string) (*rpcClient, error) {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socketPath)
	}}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}
	socket, _, err := websocket.Dial(ctx, "ws://localhost/", options) //nolint:bodyclose // Dial closes the response body.
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(-1)
	return &rpcClient{socket: socket, closed: make(chan struct{})}, nil
}

// readMessages passes the server's requests and notifications to handle, in order,
// until the connection closes. handle must not wait for a response.
func (client *rpcClient) readMessages(ctx context.Context, handle func(context.Context, rpcMessage)) error {
	defer close(client.closed)
	for {
		_, data, err := client.socket.Read(ctx)
		if err != nil {
			logging.DebugOnError(err, "read from codex")
			return errConnectionClosed
		}
		var message rpcMessage
		if err := json.Unmarshal(data, &message, allowInvalidUTF8()); err != nil {
			return fmt.Errorf("codex sent an invalid JSON-RPC message: %w", err)
		}
		if message.Method != "" {
			handle(ctx, message)
			continue
		}
		responses, isAwaited := client.responseChannels.LoadAndDelete(string(message.ID))
		if isAwaited {
			responses.(chan rpcMessage) <- message
		}
	}
}

// writeMessage sends message. If ctx is cancelled, it returns while the write
// continues, because an aborted write would close the connection.
func (client *rpcClient) writeMessage(ctx context.Context, message rpcMessage) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	data, err := json.Marshal(message, allowInvalidUTF8())
	if err != nil {
		return err
	}
	result := make(chan error, 1)
	go func() { result <- client.socket.Write(context.WithoutCancel(ctx), websocket.MessageText, data) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-result:
		if err != nil {
			logging.DebugOnError(err, "write to codex")
			return errConnectionClosed
		}
		return nil
	}
}

func (client *rpcClient) call[Result, Params any](ctx context.Context, method string, params Params) (result Result, err error) {
	encodedParams, err := json.Marshal(params, allowInvalidUTF8())
	if err != nil {
		return result, err
	}
	requestID := strconv.FormatInt(client.lastRequestID.Add(1), 10)
	responses := make(chan rpcMessage, 1)
	client.responseChannels.Store(requestID, responses)
	defer client.responseChannels.Delete(requestID)
	if err := client.writeMessage(ctx, rpcMessage{ID: jsontext.Value(requestID), Method: method, Params: encodedParams}); err != nil {
		return result, err
	}
	select {
	case response := <-responses:
		if response.Error != nil {
			return result, fmt.Errorf("codex: %s: %w", method, response.Error)
		}
		if err := json.Unmarshal(response.Result, &result, allowInvalidUTF8()); err != nil {
			return result, fmt.Errorf("codex: %s: %w", method, err)
		}
		return result, nil
	case <-client.closed:
		return result, errConnectionClosed
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

func (client *rpcClient) callWithoutResult[Params any](ctx context.Context, method string, params Params) error {
	_, err := client.call[struct{}](ctx, method, params)
	return err
}

// sendResponse answers a request. It only logs a failure: readMessages reports a closed connection.
func (client *rpcClient) sendResponse[Result any](ctx context.Context, requestID jsontext.Value, result Result) {
	encodedResult, err := json.Marshal(result, allowInvalidUTF8())
	logging.WarnOnError(err, "encode codex response")
	err = client.writeMessage(ctx, rpcMessage{ID: requestID, Result: encodedResult})
	logging.DebugOnError(err, "send codex response")
}
