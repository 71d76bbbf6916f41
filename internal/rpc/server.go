package rpc

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"sync"

	"teams/internal/errkind"
	"teams/internal/logging"
)

// StreamHandler uses stream in any way. The stream is closed when it returns.
type StreamHandler func(ctx context.Context, stream net.Conn) error

// Server is the set of methods that a peer may call. Register them before Serve.
type Server struct {
	methods map[string]reflect.Value
	streams map[string]StreamHandler
	relays  map[string]*Peer
}

// NewServer returns a Server with no methods.
func NewServer() *Server {
	return &Server{methods: map[string]reflect.Value{}, streams: map[string]StreamHandler{}, relays: map[string]*Peer{}}
}

// Register adds the methods of the interface API, and no other method of implementation. Each takes
// a context and JSON values, optionally followed by an io.Writer for Peer.Download. Each returns
// an error, optionally preceded by one JSON value. Any other signature is a bug, and panics.
func (s *Server) Register[API any](implementation API) {
	value := reflect.ValueOf(&implementation).Elem()
	for index := range value.NumMethod() {
		method := value.Type().Method(index)
		signature := method.Type
		hasContext := signature.NumIn() > 0 && signature.In(0) == reflect.TypeFor[context.Context]()
		resultCount := signature.NumOut()
		if !hasContext || resultCount < 1 || resultCount > 2 || signature.Out(resultCount-1) != reflect.TypeFor[error]() {
			panic("rpc: unsupported signature of " + method.Name + ": " + signature.String())
		}
		s.methods[method.Name] = value.Method(index)
		delete(s.relays, method.Name)
	}
}

// RegisterStream adds a handler for Peer.OpenStream.
func (s *Server) RegisterStream(method string, handler StreamHandler) { s.streams[method] = handler }

// Serve answers the calls of peer until it is closed. It then cancels the calls in progress, and waits for them.
func (s *Server) Serve(ctx context.Context, peer *Peer) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := make(chan struct{}, maxConcurrentCalls)
	for {
		stream, err := peer.session.Accept()
		if err != nil {
			logging.DebugOnError(err, "accept RPC stream")
			return
		}
		select {
		case slots <- struct{}{}:
		case <-peer.session.CloseChan():
			return
		}
		calls.Go(func() {
			logging.DebugOnError(s.serveCall(ctx, stream), "serve RPC call")
			closeStream(stream)
			discardInput(stream) // so that a stream that the peer keeps open occupies a slot
			<-slots
		})
	}
}

func (s *Server) serveCall(ctx context.Context, stream net.Conn) error {
	call, err := ReadMessage[request](stream)
	if err != nil {
		return err
	}
	if target, exists := s.relays[call.Method]; exists {
		return target.relayCall(call, stream)
	}
	if handler, exists := s.streams[call.Method]; exists {
		return handler(ctx, stream)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		discardInput(stream)
		cancel()
	}()
	frames := NewFrameWriter(stream)
	result, err := s.callMethod(ctx, call, frames.NewChunkWriter(DataFrame))
	reply := response{Result: result}
	if err != nil {
		reply.Error = err.Error()
		reply.ErrorKind = errkind.KindOf(err)
	}
	if err := frames.WriteMessage(reply); err != nil {
		return frames.WriteMessage(response{Error: fmt.Sprintf("send the result of %s: %v", call.Method, err)})
	}
	return nil
}

func (s *Server) callMethod(ctx context.Context, call request, output io.Writer) (jsontext.Value, error) {
	method, exists := s.methods[call.Method]
	if !exists {
		return nil, errkind.Usage.Errorf("there is no method %.80q; use the same version of teams on both hosts", call.Method)
	}
	args, err := decodeArguments(ctx, method.Type(), call.Args, output)
	if err != nil {
		return nil, errkind.Usage.Errorf("invalid call of %s: %w", call.Method, err)
	}
	results := method.Call(args)
	callErr, _ := reflect.TypeAssert[error](results[len(results)-1])
	if len(results) == 1 {
		return nil, callErr
	}
	encoded, err := json.Marshal(results[0].Interface(), getJSONOptions())
	if err != nil {
		return nil, errors.Join(callErr, err)
	}
	return encoded, callErr
}

func decodeArguments(ctx context.Context, signature reflect.Type, encoded []jsontext.Value, output io.Writer) ([]reflect.Value, error) {
	args := []reflect.Value{reflect.ValueOf(ctx)}
	expectedCount := signature.NumIn() - 1
	isDownload := signature.In(expectedCount) == reflect.TypeFor[io.Writer]()
	if isDownload {
		expectedCount--
	}
	if len(encoded) != expectedCount {
		return nil, fmt.Errorf("expected %d argument(s), and received %d", expectedCount, len(encoded))
	}
	for index, value := range encoded {
		argument := reflect.New(signature.In(index + 1))
		if err := json.Unmarshal(value, argument.Interface(), getJSONOptions()); err != nil {
			return nil, err
		}
		args = append(args, argument.Elem())
	}
	if isDownload {
		args = append(args, reflect.ValueOf(output))
	}
	return args, nil
}
