// Package rpc makes calls in both directions over one byte stream. Each call has its own yamux
// stream, so calls are concurrent and each takes one round trip. The peer is not trusted:
// frames and concurrent calls are limited, and only registered methods can be called.
package rpc

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/hashicorp/yamux"

	"teams/internal/errkind"
	"teams/internal/logging"
)

const (
	maxConcurrentCalls = 64
	// streamWindowBytes is the data of one stream that may be in flight, which bounds its rate per round trip.
	streamWindowBytes = 1 << 20
	// cancellationTimeout is how long a cancelled call waits for the peer's method to return.
	cancellationTimeout = 2 * time.Second
)

type request struct {
	Method string           `json:"method"`
	Args   []jsontext.Value `json:"args,omitempty"`
}

type response struct {
	Result    jsontext.Value `json:"result,omitzero"`
	Error     string         `json:"error,omitzero"`
	ErrorKind errkind.Kind   `json:"errorKind,omitzero"`
}

func (r response) getError() error {
	switch {
	case r.Error == "":
		return nil
	case r.ErrorKind < errkind.Failed || r.ErrorKind > errkind.Limit:
		return errkind.Failed.Errorf("%s", r.Error)
	}
	return r.ErrorKind.Errorf("%s", r.Error)
}

// Peer is one end of a connection.
type Peer struct{ session *yamux.Session }

// NewPeer returns a Peer that owns conn. Exactly one end must be the initiator.
func NewPeer(conn io.ReadWriteCloser, isInitiator bool) (*Peer, error) {
	config := &yamux.Config{
		AcceptBacklog:       maxConcurrentCalls,
		MaxStreamWindowSize: streamWindowBytes,
		Logger:              slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		// conn decides when the peer is lost.
		KeepAliveInterval:      math.MaxInt64,
		ConnectionWriteTimeout: math.MaxInt64,
	}
	newSession := yamux.Server
	if isInitiator {
		newSession = yamux.Client
	}
	session, err := newSession(conn, config)
	return &Peer{session: session}, err
}

// Close ends every call, and closes the connection.
func (p *Peer) Close() { logging.DebugOnError(p.session.Close(), "close RPC session") }

// OpenStream calls a StreamHandler. Closing the stream ends only its sending direction.
func (p *Peer) OpenStream(method string, args ...any) (net.Conn, error) {
	call := request{Method: method, Args: make([]jsontext.Value, len(args))}
	for index, argument := range args {
		encoded, err := json.Marshal(argument, getJSONOptions())
		if err != nil {
			return nil, fmt.Errorf("encode argument %d of %s: %w", index, method, err)
		}
		call.Args[index] = encoded
	}
	return p.sendRequest(call)
}

func (p *Peer) sendRequest(call request) (net.Conn, error) {
	stream, err := p.session.Open()
	if err != nil {
		return nil, fmt.Errorf("call %s: %w", call.Method, err)
	}
	if err := NewFrameWriter(stream).WriteMessage(call); err != nil {
		closeStream(stream)
		return nil, fmt.Errorf("call %s: %w", call.Method, err)
	}
	return stream, nil
}

func closeStream(stream io.Closer) { logging.DebugOnError(stream.Close(), "close RPC stream") }

// Call calls a method that returns a Result and an error. Cancelling ctx cancels the method's context.
func (p *Peer) Call[Result any](ctx context.Context, method string, args ...any) (result Result, err error) {
	reply, err := p.exchange(ctx, io.Discard, method, args)
	if err != nil {
		return result, err
	}
	if len(reply.Result) > 0 {
		result, err = DecodeMessage[Result](reply.Result)
	}
	if err != nil {
		return result, fmt.Errorf("decode the result of %s: %w", method, err)
	}
	return result, reply.getError()
}

// Invoke calls a method that returns only an error.
func (p *Peer) Invoke(ctx context.Context, method string, args ...any) error {
	return p.Download(ctx, io.Discard, method, args...)
}

// Download calls a method whose last parameter is an io.Writer, and copies what it writes to output.
func (p *Peer) Download(ctx context.Context, output io.Writer, method string, args ...any) error {
	reply, err := p.exchange(ctx, output, method, args)
	if err != nil {
		return err
	}
	return reply.getError()
}

func (p *Peer) exchange(ctx context.Context, output io.Writer, method string, args []any) (response, error) {
	if err := ctx.Err(); err != nil {
		return response{}, err
	}
	stream, err := p.OpenStream(method, args...)
	if err != nil {
		return response{}, err
	}
	stopCancellation := context.AfterFunc(ctx, func() {
		logging.DebugOnError(stream.SetReadDeadline(time.Now().Add(cancellationTimeout)), "set RPC deadline")
		closeStream(stream)
	})
	defer stopCancellation()
	reply, err := readResponse(stream, output)
	closeStream(stream)
	switch {
	case ctx.Err() != nil && (err != nil || reply.Error != ""):
		return response{}, ctx.Err()
	case err != nil:
		go discardInput(stream)
		return response{}, fmt.Errorf("call %s: %w", method, err)
	}
	return reply, nil
}

func readResponse(stream io.Reader, output io.Writer) (response, error) {
	for {
		kind, payload, err := ReadFrame(stream)
		if err != nil {
			return response{}, err
		}
		if kind == MessageFrame {
			return DecodeMessage[response](payload)
		}
		if _, err := output.Write(payload); err != nil {
			return response{}, err
		}
	}
}

// discardInput returns when the peer has closed stream.
func discardInput(stream io.Reader) {
	_, err := io.Copy(io.Discard, stream)
	logging.DebugOnError(err, "read RPC stream")
}
