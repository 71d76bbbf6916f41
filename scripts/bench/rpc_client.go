package main

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"time"

	"teams/internal/logging"
	"teams/internal/testenv"
)

// rpcClient calls a program that implements newline-delimited JSON-RPC on its stdin and stdout.
type rpcClient struct {
	env           *testenv.Env
	stdin         io.Writer
	responses     chan rpcResponse
	lastRequestID int
}

type rpcResponse struct {
	ID     int            `json:"id"`
	Method string         `json:"method"` // set only in a request or a notification
	Error  jsontext.Value `json:"error"`
	Result struct {
		SessionID string `json:"sessionId"`
		Thread    struct {
			ID string `json:"id"`
		} `json:"thread"`
	} `json:"result"`
}

// startServer starts a program that runs until env is cleaned up. It calls handleLine
// for each line of stdout, and returns the program's stdin.
func startServer(env *testenv.Env, handleLine func(line []byte), argv ...string) io.Writer {
	cmd := env.Command(context.Background(), argv[0], argv[1:]...)
	stdin, err := cmd.StdinPipe()
	env.RequireNoError(err)
	stdout, err := cmd.StdoutPipe()
	env.RequireNoError(err)
	env.RequireNoError(cmd.Start())
	go func() {
		scanner := bufio.NewScanner(stdout)
		scanner.Buffer(nil, 16<<20)
		for scanner.Scan() {
			handleLine(scanner.Bytes())
		}
		logging.WarnOnError(scanner.Err(), "read server output", "program", argv[0])
		logging.DebugOnError(cmd.Wait(), "wait for server", "program", argv[0]) // cleanup kills it
	}()
	return stdin
}

func startRPCClient(env *testenv.Env, argv ...string) *rpcClient {
	client := &rpcClient{env: env, responses: make(chan rpcResponse, 1)}
	client.stdin = startServer(env, func(line []byte) {
		var response rpcResponse
		if json.Unmarshal(line, &response) == nil && response.Method == "" {
			client.responses <- response
		}
	}, argv...)
	return client
}

func (c *rpcClient) callMethod(method, paramsFormat string, args ...any) (response rpcResponse) {
	c.lastRequestID++
	params := fmt.Sprintf(paramsFormat, args...)
	_, err := fmt.Fprintf(c.stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastRequestID, method, params)
	c.env.RequireNoError(err)
	select {
	case response = <-c.responses:
	case <-time.After(testenv.DefaultTimeout):
		c.env.T.Fatalf("timed out waiting for the response to %s", method)
	}
	if response.ID != c.lastRequestID || len(response.Error) > 0 {
		c.env.T.Fatalf("%s (request %d) failed: response %d has error %s", method, c.lastRequestID, response.ID, response.Error)
	}
	return response
}
