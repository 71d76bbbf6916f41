package opencode

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"teams/internal/jsonobject"
	"teams/internal/logging"
)

// interceptAlwaysReply turns the TUI's "Allow always" into "Allow once", and keeps its rules in the
// adapter. The server would send no further request for such calls, which would disable the team's checks.
func (session *session) interceptAlwaysReply(request *http.Request) {
	path, isReply := strings.CutSuffix(request.URL.Path, "/reply")
	_, requestID, isPermission := strings.Cut(path, "/permission/")
	if !isReply || !isPermission || request.Body == nil {
		return
	}
	body, err := io.ReadAll(request.Body)
	logging.DebugOnError(err, "read opencode permission reply")
	if reply := jsonobject.Decode[jsonobject.Object](body); jsonobject.Decode[string](reply["reply"]) == "always" {
		reply["reply"] = jsonobject.Encode("once")
		body = jsonobject.Encode(reply)
		session.mutex.Lock()
		session.grantedRules = append(session.grantedRules, session.offeredRules[requestID]...)
		session.mutex.Unlock()
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.ContentLength = int64(len(body))
}

// recordOfferedRules stores the rules that "Allow always" would add for request. The caller holds the mutex.
func (session *session) recordOfferedRules(request serverRequest) {
	if session.offeredRules == nil {
		session.offeredRules = map[string]ruleset{}
	}
	for _, pattern := range request.Always {
		offered := rule{Permission: request.Permission, Pattern: pattern, Action: actionAllow}
		session.offeredRules[request.ID] = append(session.offeredRules[request.ID], offered)
	}
}

// isGranted reports whether "Allow always" has covered each pattern of request. The caller holds the mutex.
func (session *session) isGranted(request serverRequest) bool {
	for _, pattern := range request.Patterns {
		if session.grantedRules.findLastUserRule(request.Permission, pattern).Action != actionAllow {
			return false
		}
	}
	return len(request.Patterns) > 0
}
