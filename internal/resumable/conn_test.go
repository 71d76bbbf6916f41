package resumable

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/logging"
)

const testLease = 2 * time.Minute

// limitedTransport fails after remainingBytes have been written, possibly within a segment.
type limitedTransport struct {
	net.Conn
	remainingBytes int
}

func (t *limitedTransport) Write(data []byte) (int, error) {
	count, err := t.Conn.Write(data[:min(len(data), t.remainingBytes)])
	t.remainingBytes -= count
	if count < len(data) {
		return count, errors.Join(err, io.ErrShortWrite)
	}
	return count, err
}

func TestBytesArriveOnceAndInOrderAcrossFailingTransports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := rand.NewChaCha8([32]byte{})
		expected := make([]byte, 3*maxBufferedBytes)
		if _, err := source.Read(expected); err != nil {
			t.Fatal(err)
		}
		sender, receiver := New(testLease), New(testLease)
		go func() {
			random := rand.New(source)
			for sender.Err() == nil {
				first, second := net.Pipe()
				go func() { logging.DebugOnError(receiver.Serve(second), "serve receiver") }()
				logging.DebugOnError(sender.Serve(&limitedTransport{Conn: first, remainingBytes: random.IntN(1 << 20)}), "serve sender")
			}
		}()
		go func() {
			_, err := io.Copy(sender, io.LimitReader(bytes.NewReader(expected), int64(len(expected))))
			if err := errors.Join(err, sender.Close()); err != nil {
				t.Error(err)
			}
		}()
		actual, err := io.ReadAll(receiver)
		if err != nil || !bytes.Equal(actual, expected) {
			t.Fatalf("received %d bytes with error %v, expected the %d that were sent", len(actual), err, len(expected))
		}
	})
}

func TestHeartbeatsRenewTheLeaseAndSilenceEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		local, remote := New(testLease), New(testLease)
		first, second := net.Pipe()
		results := make(chan error, 2)
		go func() { results <- local.Serve(first) }()
		go func() { results <- remote.Serve(second) }()
		time.Sleep(10 * testLease)
		if err := errors.Join(local.Err(), remote.Err()); err != nil {
			t.Fatalf("an idle stream ended: %v", err)
		}
		remote.Abort(errors.New("power failure"))
		start := time.Now()
		<-local.Done()
		if elapsed := time.Since(start); !errors.Is(local.Err(), ErrLeaseExpired) || elapsed > testLease || elapsed < testLease*9/10 {
			t.Fatalf("the stream ended after %s with %v, expected the lease to expire", elapsed, local.Err())
		}
	})
}

func TestSilentTransportIsDroppedBeforeTheLeaseExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := New(testLease)
		defer conn.Abort(io.EOF)
		transport, _ := net.Pipe()
		if err := conn.Serve(transport); !errors.Is(err, errSilent) || conn.Err() != nil {
			t.Fatalf("Serve returned %v and the stream has error %v, expected only the transport to fail", err, conn.Err())
		}
	})
}

func FuzzReceiveSegments(f *testing.F) {
	f.Add(append(make([]byte, headerBytes-1), 2, 'o', 'k'))
	f.Add(bytes.Repeat([]byte{0xff}, headerBytes))
	f.Add(append(bytes.Repeat([]byte{0x7f}, 16), 0, 0, 0, 0))
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := New(testLease)
		defer conn.Abort(io.EOF)
		err := conn.receiveSegments(&attachment{}, bytes.NewReader(input[:min(len(input), maxBufferedBytes)]))
		if err == nil || conn.unread.Len() > len(input) || conn.ackedOffset != 0 {
			t.Fatalf("error %v, %d unread bytes and offset %d after %d bytes", err, conn.unread.Len(), conn.ackedOffset, len(input))
		}
	})
}
