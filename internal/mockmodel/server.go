// Package mockmodel is a scripted mock of the model APIs, served on loopback.
package mockmodel

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"teams/internal/logging"
)

// Server serves a script's replies on loopback, and records the requests.
type Server struct {
	URL        string
	script     func(Request) Reply
	httpServer *httptest.Server
	cache      atomic.Pointer[promptCache]

	mu           sync.Mutex
	requests     []Request
	requestAdded chan struct{} // closed and replaced after each append to requests
}

// NewServer starts a Server. It calls script once for each request that offers tools.
// The calls are concurrent, and script can block.
func NewServer(script func(Request) Reply) *Server {
	server := &Server{script: script, requestAdded: make(chan struct{})}
	server.httpServer = httptest.NewServer(http.HandlerFunc(server.handleRequest))
	server.URL = server.httpServer.URL
	return server
}

// Close stops the server without waiting for blocked script calls.
func (s *Server) Close() {
	logging.DebugOnError(s.httpServer.Config.Close(), "close mock model server")
}

func (s *Server) handleRequest(writer http.ResponseWriter, httpRequest *http.Request) {
	body, err := io.ReadAll(httpRequest.Body)
	if err != nil {
		logging.DebugOnError(err, "read mock model request")
		return
	}
	request := Request{ReceivedAt: time.Now(), Body: body}
	path := httpRequest.URL.Path
	isPost := httpRequest.Method == http.MethodPost
	switch {
	case httpRequest.Method == http.MethodConnect: // the server is also the agents' HTTPS proxy
		http.Error(writer, "network access is disabled", http.StatusForbidden)
	case isPost && path == "/v1/messages":
		err = s.serveAnthropic(writer, request)
	case isPost && path == "/v1/responses":
		err = s.serveResponses(writer, request)
	case isPost && path == "/v1/chat/completions":
		err = s.serveChat(writer, request)
	case isPost && (strings.HasSuffix(path, ":generateContent") || strings.HasSuffix(path, ":streamGenerateContent")):
		err = s.serveGemini(writer, request, path)
	default:
		writeJSON(writer, http.StatusOK, "{}")
	}
	if err != nil {
		http.Error(writer, err.Error(), http.StatusBadRequest)
	}
}

// runScript records request and returns the script's reply. An agent's auxiliary
// requests, such as for a session title, offer no tools and bypass both steps.
func (s *Server) runScript(request Request) Reply {
	if len(request.Tools) == 0 {
		return TextReply("ok")
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	close(s.requestAdded)
	s.requestAdded = make(chan struct{})
	s.mu.Unlock()
	return s.script(request)
}

// Requests returns a copy of the recorded requests.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// WaitForRequest returns the first request, past or future, that satisfies predicate.
// It returns false if there is none within timeout.
func (s *Server) WaitForRequest(timeout time.Duration, predicate func(Request) bool) (Request, bool) {
	deadline := time.After(timeout)
	checkedCount := 0
	for {
		s.mu.Lock()
		unchecked := s.requests[checkedCount:]
		requestAdded := s.requestAdded
		s.mu.Unlock()
		if index := slices.IndexFunc(unchecked, predicate); index >= 0 {
			return unchecked[index], true
		}
		checkedCount += len(unchecked)
		select {
		case <-requestAdded:
		case <-deadline:
			return Request{}, false
		}
	}
}
