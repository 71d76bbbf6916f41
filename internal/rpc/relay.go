package rpc

import (
	"errors"
	"io"
	"net"
	"reflect"
)

// RegisterRelay passes the calls of the methods of the interface API on to target, except those that Register adds later.
func (s *Server) RegisterRelay[API any](target *Peer) {
	for method := range reflect.TypeFor[API]().Methods() {
		s.relays[method.Name] = target
	}
}

func (p *Peer) relayCall(call request, caller net.Conn) error {
	stream, err := p.sendRequest(call)
	if err != nil {
		return errors.Join(err, NewFrameWriter(caller).WriteMessage(response{Error: err.Error()}))
	}
	go func() {
		discardInput(caller)
		closeStream(stream) // which cancels the call
	}()
	_, err = io.Copy(caller, stream)
	return err
}
