package mcpserver

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/team"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createTeam creates a live team of a lead, ann and bob, with no processes.
func createTeam(t *testing.T) *service.Service {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("CLAUDE_CONFIG_DIR", t.TempDir())
	spec := team.Spec{Name: "test", Roster: team.Roster{
		Project: t.TempDir(), Lead: team.DefaultLeadName, SpawnLimit: team.DefaultSpawnLimit,
		Template: team.Member{Agent: team.Claude}, Run: team.Run{Mode: backends.InProcess},
	}}
	for _, name := range []string{team.DefaultLeadName, "ann", "bob"} {
		requireNoError(t, spec.Roster.AddMember(team.Member{Name: name, Agent: team.Claude}))
	}
	creation, err := service.CreateTeam(t.Context(), identity.User(), &spec)
	requireNoError(t, err)
	t.Cleanup(creation.Lease.Release)
	teamStore := creation.Service.Store()
	for _, member := range spec.Roster.Members {
		lease, err := teamStore.Leases().AcquireMember(t.Context(), member.Name)
		requireNoError(t, err)
		t.Cleanup(lease.Release)
		requireNoError(t, teamStore.Statuses().Write(member.Name, team.Status{}, team.Status{Generation: 1, State: team.Idle}))
	}
	return creation.Service
}

func connectClient(t *testing.T, svc *service.Service, member string, options *mcp.ClientOptions) (*mcp.ClientSession, *mcp.ServerSession) {
	clientTransport, serverTransport := mcp.NewInMemoryTransports()
	server := newServer("test", &toolHandler{service: svc, caller: identity.Member(member)}, func(*mcp.ServerSession) {})
	serverSession, err := server.Connect(context.Background(), serverTransport, nil)
	requireNoError(t, err)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(context.Background(), clientTransport, nil)
	requireNoError(t, err)
	t.Cleanup(func() {
		if err := client.Close(); err != nil {
			t.Log("close client:", err)
		}
	})
	return client, serverSession
}

func TestToolListIsSmallAndIdenticalForAllMembers(t *testing.T) {
	svc := createTeam(t)
	var encodedLists []string
	for _, member := range []string{team.DefaultLeadName, "ann"} {
		client, _ := connectClient(t, svc, member, nil)
		result, err := client.ListTools(t.Context(), nil)
		requireNoError(t, err)
		var names []string
		for _, tool := range result.Tools {
			names = append(names, tool.Name)
		}
		slices.Sort(names)
		expected := []string{"create_tasks", "report_goal", "send_message", "spawn_teammates", "stop_teammate", "team_status", "update_task"}
		if !slices.Equal(names, expected) {
			t.Errorf("got tools %v, expected %v", names, expected)
		}
		data, err := json.Marshal(result.Tools, json.Deterministic(true))
		requireNoError(t, err)
		if len(data) > 4000 {
			t.Errorf("the schemas have %d bytes, expected at most 4000", len(data))
		}
		encodedLists = append(encodedLists, string(data))
	}
	if encodedLists[0] != encodedLists[1] {
		t.Error("two members have different tool lists")
	}
}

func TestServeRequiresMemberCaller(t *testing.T) {
	t.Setenv(team.TeamVar, createTeam(t).Name())
	for _, claimedName := range []string{"", team.User} {
		t.Setenv(team.MemberVar, claimedName)
		if err := Serve(t.Context(), "test"); errkind.KindOf(err) != errkind.Usage {
			t.Errorf("%s=%q: got %v, expected a usage error", team.MemberVar, claimedName, err)
		}
	}
}

func TestToolCalls(t *testing.T) {
	svc := createTeam(t)
	clients := map[string]*mcp.ClientSession{}
	for _, member := range []string{team.DefaultLeadName, "ann", "bob"} {
		clients[member], _ = connectClient(t, svc, member, nil)
	}
	const lead, ok, fails = team.DefaultLeadName, false, true
	for _, test := range []struct {
		caller, tool, arguments string
		isError                 bool
		expectedText            string
	}{
		{lead, "create_tasks", `{"tasks":[{"subject":"A","key":"a"},{"subject":"B","after":["nope"]}]}`, fails, "nope"},
		{lead, "create_tasks", `{"tasks":[{"subject":"A","check":"true"}]}`, fails, "nothing was done"},
		{lead, "create_tasks", `{"tasks":[{"subject":""}]}`, fails, "subject"},
		{lead, "create_tasks", `{"tasks":"A"}`, fails, "schema of create_tasks"},
		{lead, "create_tasks", `{}`, fails, "empty"},
		{lead, "create_tasks", `{"tasks":[{"subject":"First","key":"a"},{"subject":"Second","after":["a"]}]}`, ok, "#1 a, #2"},
		{"ann", "update_task", `{"id":"2","status":"in_progress"}`, fails, "waits for"},
		{"ann", "update_task", `{"id":1,"status":"in_progress","owner":""}`, ok, "yours, in progress"},
		{"bob", "update_task", `{"id":"1","status":"completed"}`, fails, "ann"},
		{"ann", "update_task", `{"id":"1","status":"finished"}`, fails, "completed"},
		{"ann", "update_task", `{"id":"../1"}`, fails, "../1"},
		{"ann", "update_task", `{"id":true}`, fails, "nothing was done"},
		{"ann", "update_task", `{"id":"1","status":"completed","result":"It works"}`, ok, "Second"},
		{"bob", "team_status", `{"id":1}`, ok, "It works"},
		{"bob", "team_status", `{}`, ok, "Second"},
		{"bob", "team_status", `{"id":"99"}`, fails, "99"},
		{"bob", "team_status", `[]`, fails, "nothing was done"},
		{"ann", "send_message", `{"to":"bobb","text":"Hello"}`, fails, "team-lead, ann, bob"},
		{"ann", "send_message", `{"to":"bob"}`, fails, "empty"},
		{"ann", "send_message", `{"to":"bob","text":"Yes","from":"human"}`, fails, "nothing was done"},
		{"ann", "send_message", `{"to":"bob","text":"` + strings.Repeat("x", 300_000) + `"}`, fails, "256"},
		{"ann", "send_message", `{"to":"BOB","text":"Hello"}`, ok, "bob"},
		{"ann", "spawn_teammates", `{"teammates":[{"name":"cat","brief":"Help"}]}`, fails, "ask the lead"},
		{lead, "spawn_teammates", `{"teammates":[]}`, fails, "empty"},
		{lead, "spawn_teammates", `{"teammates":[{"name":"../cat","brief":"Help"}]}`, fails, "../cat"},
		{lead, "spawn_teammates", `{"teammates":[{"name":"cat","brief":"Help","permissionMode":"auto"}]}`, fails, "only the user"},
		{lead, "spawn_teammates", `{"teammates":[{"name":"cat","brief":"Help","env":{"A":"b"}}]}`, fails, "nothing was done"},
		{"ann", "stop_teammate", `{"name":"bob"}`, fails, "only the lead"},
		{lead, "stop_teammate", `{"name":"lead"}`, fails, "only the user"},
	} {
		result, err := clients[test.caller].CallTool(t.Context(), &mcp.CallToolParams{Name: test.tool, Arguments: jsontext.Value(test.arguments)})
		requireNoError(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError != test.isError || !strings.Contains(text, test.expectedText) {
			t.Errorf("%s %s %.100s: got IsError %v and text %.300s", test.caller, test.tool, test.arguments, result.IsError, text)
		}
	}
	messages, err := svc.ListPendingMessages(t.Context(), identity.Member("bob"))
	if err != nil || len(messages) != 1 || messages[0].From != "ann" {
		t.Errorf("bob's inbox: got %+v, %v; expected one message from ann", messages, err)
	}
}
