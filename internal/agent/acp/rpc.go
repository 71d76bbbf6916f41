package acp

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// errDisconnected means that the agent closed the connection, or that the run was cancelled.
var errDisconnected = errors.New("the agent disconnected")

// callAgent calls method, and converts a protocol error to a message for the user.
func (session *session) callAgent[Result, Params any](ctx context.Context, method string, params Params) (Result, error) {
	result, err := sdk.SendRequest[Result](session.connection, ctx, method, params)
	if err == nil {
		return result, nil
	}
	select {
	case <-session.connection.Done():
		return result, errDisconnected
	case <-ctx.Done():
		return result, errDisconnected
	default:
	}
	requestErr, isRequestErr := errors.AsType[*sdk.RequestError](err)
	if !isRequestErr {
		return result, err
	}
	message := sanitize.Line(requestErr.Message+" "+string(requestErr.Data), 500)
	if requestErr.Code == sdk.NewAuthRequired(nil).Code {
		return result, fmt.Errorf("the agent is not logged in (%s); run it once outside teams and log in", message)
	}
	return result, &agentError{code: requestErr.Code, message: message}
}

// handleMessage serves the agent's requests and notifications. Updates arrive one at a time, in order.
func (session *session) handleMessage(ctx context.Context, method string, params jsontext.Value) (any, *sdk.RequestError) {
	switch {
	case method == sdk.ClientMethodSessionUpdate:
		return dispatchMessage(method, params, func(notification updateNotification) (struct{}, error) {
			logging.DebugOnError(session.handleUpdate(ctx, notification.Update), "decode ACP session update")
			return struct{}{}, nil
		})
	case method == sdk.ClientMethodSessionRequestPermission:
		return dispatchMessage(method, params, func(request permissionRequest) (sdk.RequestPermissionResponse, error) {
			return sdk.RequestPermissionResponse{Outcome: session.handlePermissionRequest(ctx, request)}, nil
		})
	case method == sdk.ClientMethodFsWriteTextFile && session.isGemini:
		return dispatchMessage(method, params, func(request sdk.WriteTextFileRequest) (struct{}, error) {
			return struct{}{}, session.handleWriteFile(ctx, request)
		})
	}
	slog.DebugContext(ctx, "unsupported ACP method", "method", method)
	return nil, sdk.NewMethodNotFound(method)
}

// dispatchMessage decodes data, passes it to handle, and converts errors to protocol errors.
func dispatchMessage[Params, Result any](method string, data jsontext.Value, handle func(Params) (Result, error)) (any, *sdk.RequestError) {
	var params Params
	if err := decodeAgentJSON(data, &params); err != nil {
		logging.DebugOnError(err, "decode ACP message", "method", method)
		return nil, sdk.NewInvalidParams(err.Error())
	}
	result, err := handle(params)
	if err != nil {
		return nil, sdk.NewRequestError(sdk.NewInternalError(nil).Code, err.Error(), nil)
	}
	return result, nil
}

// decodeAgentJSON accepts the unpaired surrogates that model output can contain.
func decodeAgentJSON[Value any](data jsontext.Value, target *Value) error {
	return json.Unmarshal(data, target, jsontext.AllowInvalidUTF8(true))
}
