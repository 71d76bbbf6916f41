package testenv

import (
	"bytes"
	"errors"
	"io"
	"net"
	"time"

	"teams/internal/logging"
)

// AddDelayedRoute makes the client reach h as ssh://name too, with roundTripTime added. It delays
// in user space, because not every kernel has netem.
func (h *SSHHost) AddDelayedRoute(name string, roundTripTime time.Duration) (url string) {
	h.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	h.RequireNoError(err)
	h.T.Cleanup(func() { logging.DebugOnError(listener.Close(), "close relay") })
	serverAddress := h.address
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", serverAddress)
			if err != nil {
				logging.DebugOnError(errors.Join(err, client.Close()), "connect relay") // the link is cut
				continue
			}
			go copyWithDelay(server, client, roundTripTime/2)
			go copyWithDelay(client, server, roundTripTime/2)
		}
	}()
	h.register(name, listener.Addr().String())
	return "ssh://" + name
}

func copyWithDelay(output io.WriteCloser, input io.Reader, delay time.Duration) {
	type packet struct {
		data  []byte
		dueAt time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for {
			count, err := input.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{bytes.Clone(buffer[:count]), time.Now().Add(delay)}
		}
	}()
	defer output.Close()
	for next := range packets {
		time.Sleep(time.Until(next.dueAt))
		_, err := output.Write(next.data)
		logging.DebugOnError(err, "relay packet")
	}
}
