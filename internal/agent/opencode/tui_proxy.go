package opencode

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"teams/internal/logging"
)

// tuiProxy forwards the TUI's requests, credentials included, to detect when the TUI
// subscribes to events. The TUI never shows a request from before that, and the server
// does not report subscriptions.
type tuiProxy struct {
	url        string
	subscribed <-chan struct{}
}

// startTUIProxy serves until ctx is cancelled. It calls editRequest before it forwards a request.
func startTUIProxy(ctx context.Context, client *apiClient, editRequest func(*http.Request)) (tuiProxy, error) {
	listener, err := net.Listen("tcp", loopbackHost+":0")
	if err != nil {
		return tuiProxy{}, err
	}
	subscribed := make(chan struct{})
	markSubscribed := sync.OnceFunc(func() { close(subscribed) })
	errorLog := slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug) // stderr is the TUI's terminal
	server := &http.Server{ErrorLog: errorLog, Handler: &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(&url.URL{Scheme: "http", Host: client.address})
			editRequest(request.Out)
		},
		Transport: client.httpClient.Transport,
		ErrorLog:  errorLog,
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusOK && strings.HasSuffix(response.Request.URL.Path, "/event") {
				markSubscribed()
			}
			return nil
		},
	}}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logging.WarnOnError(err, "serve opencode TUI proxy")
		}
	}()
	context.AfterFunc(ctx, func() { logging.DebugOnError(server.Close(), "close opencode TUI proxy") })
	return tuiProxy{url: "http://" + listener.Addr().String(), subscribed: subscribed}, nil
}
