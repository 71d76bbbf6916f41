package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"teams/internal/errkind"
)

type testAPI interface {
	Repeat(ctx context.Context, text string, count int) (string, error)
	Block(ctx context.Context) error
	Export(ctx context.Context, byteCount int, output io.Writer) error
}

type testService struct{ blocked, cancelled chan struct{} }

func (testService) Repeat(_ context.Context, text string, count int) (string, error) {
	if count < 0 || count > 10 {
		return "", errkind.Denied.Errorf("invalid count")
	}
	return strings.Repeat(text, count), nil
}

func (s testService) Block(ctx context.Context) error {
	close(s.blocked)
	<-ctx.Done()
	close(s.cancelled)
	return ctx.Err()
}

func (testService) Export(_ context.Context, byteCount int, output io.Writer) error {
	_, err := output.Write(make([]byte, min(max(byteCount, 0), 2*MaxFrameBytes)))
	return err
}

// Unlisted is not in testAPI.
func (testService) Unlisted(context.Context) error { return nil }

func newTestServer() (*Server, testService) {
	service := testService{blocked: make(chan struct{}), cancelled: make(chan struct{})}
	server := NewServer()
	server.Register[testAPI](service)
	return server, service
}

func connectTestPeer(t *testing.T, server *Server) *Peer {
	first, second := net.Pipe()
	client, clientErr := NewPeer(first, true)
	peer, serverErr := NewPeer(second, false)
	if err := errors.Join(clientErr, serverErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	go server.Serve(t.Context(), peer)
	return client
}

func TestCallReturnsResultsAndErrorKinds(t *testing.T) {
	server, _ := newTestServer()
	client := connectTestPeer(t, server)
	for range 2 * maxConcurrentCalls {
		if result, err := client.Call[string](t.Context(), "Repeat", "é", 3); result != "ééé" || err != nil {
			t.Fatalf("got %q and %v", result, err)
		}
	}
	for _, test := range []struct {
		method   string
		args     []any
		expected errkind.Kind
	}{
		{"Repeat", []any{"a", -1}, errkind.Denied},
		{"Repeat", []any{"a"}, errkind.Usage},
		{"Repeat", []any{1, "a"}, errkind.Usage},
		{"Repeat", []any{strings.Repeat("a", MaxFrameBytes), 1}, errkind.Failed},
		{"Repeat", []any{strings.Repeat("a", MaxFrameBytes/2), 3}, errkind.Failed},
		{"Unlisted", nil, errkind.Usage},
	} {
		if err := client.Invoke(t.Context(), test.method, test.args...); errkind.KindOf(err) != test.expected {
			t.Errorf("%s returned %v, expected an error of kind %d", test.method, err, test.expected)
		}
	}
}

func TestCancellationReachesTheMethod(t *testing.T) {
	server, service := newTestServer()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-service.blocked
		cancel()
	}()
	if err := connectTestPeer(t, server).Invoke(ctx, "Block"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, expected a cancellation", err)
	}
	<-service.cancelled
}

func TestDownloadMayExceedTheFrameLimit(t *testing.T) {
	server, _ := newTestServer()
	var output bytes.Buffer
	err := connectTestPeer(t, server).Download(t.Context(), &output, "Export", MaxFrameBytes+1)
	if err != nil || output.Len() != MaxFrameBytes+1 {
		t.Fatalf("received %d bytes with error %v", output.Len(), err)
	}
}

func FuzzDecodeRequest(f *testing.F) {
	for _, payload := range []string{`{"method":"Repeat","args":["a",2]}`, `{"method":"Export","args":[1]}`, `{"error":"x","errorKind":-1}`} {
		f.Add(append([]byte{byte(MessageFrame), 0, 0, 0, byte(len(payload))}, payload...))
	}
	f.Add([]byte{byte(DataFrame), 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, input []byte) {
		if reply, err := readResponse(bytes.NewReader(input), io.Discard); err == nil && reply.Error != "" {
			if kind := errkind.KindOf(reply.getError()); kind < errkind.Failed || kind > errkind.Limit {
				t.Fatalf("an error has the kind %d", kind)
			}
		}
		call, err := ReadMessage[request](bytes.NewReader(input))
		if err != nil {
			return
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		server, _ := newTestServer()
		if _, err := server.callMethod(ctx, call, io.Discard); err == nil && call.Method != "Repeat" && call.Method != "Export" {
			t.Fatalf("the call of %q succeeded", call.Method)
		}
	})
}
