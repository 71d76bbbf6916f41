package remote

import (
	"context"
	"errors"
	"maps"
	"net"
	"reflect"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/rpc"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// TestSessionClientCallsEachMethodByItsName also checks that every argument can be encoded, and that Register accepts every signature.
func TestSessionClientCallsEachMethodByItsName(t *testing.T) {
	rpc.NewServer().Register[runner.MemberSession](sessionClient{})
	first, second := net.Pipe()
	host, hostErr := rpc.NewPeer(first, true)
	launcher, launcherErr := rpc.NewPeer(second, false)
	if err := errors.Join(hostErr, launcherErr); err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	go rpc.NewServer().Serve(t.Context(), launcher) // its error names the method that was called
	client := reflect.ValueOf(sessionClient{peer: host})
	for method := range reflect.TypeFor[runner.MemberSession]().Methods() {
		args := []reflect.Value{reflect.ValueOf(t.Context())}
		for index := 1; index < method.Type.NumIn(); index++ {
			args = append(args, reflect.Zero(method.Type.In(index)))
		}
		results := client.MethodByName(method.Name).Call(args)
		err, _ := reflect.TypeAssert[error](results[len(results)-1])
		if method.Name != "AcquireFileLease" && (err == nil || !strings.Contains(err.Error(), `"`+method.Name+`"`)) {
			t.Errorf("%s returned %v, expected a call of that name", method.Name, err)
		}
	}
}

type recordingSession struct {
	runner.MemberSession
	events []runner.AgentEvent
}

func (s *recordingSession) ReportEvent(_ context.Context, event runner.AgentEvent) error {
	s.events = append(s.events, event)
	return nil
}

func TestHostCannotWidenItsPermissionsOrRefundTokens(t *testing.T) {
	recorder := &recordingSession{}
	session := &guardedSession{MemberSession: recorder}
	for _, event := range []runner.AgentEvent{
		{Kind: runner.PermissionChanged, Permission: team.Bypass},
		{Kind: runner.PermissionChanged, Permission: "unknown"},
		{Kind: runner.UsageAdded, Usage: team.Usage{Output: -1}},
	} {
		if err := session.ReportEvent(t.Context(), event); err == nil {
			t.Errorf("%+v was accepted", event)
		}
	}
	err := session.ReportEvent(t.Context(), runner.AgentEvent{Kind: runner.PermissionChanged, Permission: team.Plan})
	if err != nil || len(recorder.events) != 1 {
		t.Errorf("got %+v and %v, expected only the valid event", recorder.events, err)
	}
}

func TestOnlyNamedVariablesAreResolved(t *testing.T) {
	t.Setenv("KEY", "secret")
	member := team.Member{Env: map[string]string{"RENAMED": "${KEY}", "LITERAL": "$KEY", "TEMPLATE": "${KEY}/${KEY}"}}
	actual, err := resolveEnv(&team.Roster{HostEnv: []string{"KEY"}}, member)
	expected := map[string]string{"KEY": "secret", "RENAMED": "secret", "LITERAL": "$KEY", "TEMPLATE": "${KEY}/${KEY}"}
	if err != nil || !maps.Equal(actual, expected) {
		t.Errorf("got %v and %v, expected %v", actual, err, expected)
	}
	if _, err := resolveEnv(&team.Roster{HostEnv: []string{"TEAMS_TEST_UNSET"}}, member); errkind.KindOf(err) != errkind.Usage {
		t.Errorf("an unset variable returned %v, expected a usage error", err)
	}
}
