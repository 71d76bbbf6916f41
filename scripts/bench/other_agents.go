package main

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// promptFunc starts an agent's turn with text.
type promptFunc func(text string)

// otherAgent is an agent other than Claude Code.
type otherAgent struct {
	name    string
	install func(*testenv.Env, *mockmodel.Server)
	// startDirectly starts the agent without teams.
	startDirectly func(*testenv.Env) promptFunc
}

func measureOtherAgentDelivery(bench *runner) {
	bench.addNote("From the start of `teams send` to the idle agent's model request that contains the text, in headless mode. " +
		"The lower bound is the same request over the agent's own protocol, from a connected client, with no MCP server and no hook. " +
		"The two are interleaved.")
	for _, agent := range []otherAgent{
		{"codex", (*testenv.Env).UseCodex, startCodex},
		{"opencode", (*testenv.Env).UseOpenCode, startOpenCode},
		{"gemini", (*testenv.Env).UseGemini, startGemini},
	} {
		bench.runScoped(agent.measureDelivery)
	}
}

func (a otherAgent) measureDelivery(bench *runner) {
	model := bench.startModel(func(mockmodel.Request) mockmodel.Reply { return endTurn() })
	var version string
	var promptDirectly, promptMember promptFunc
	runConcurrently(bench, []*testenv.Env{bench.newEnv(), bench.newEnv()}, func(index int, env *testenv.Env) {
		a.install(env, model)
		if index == 0 {
			version = env.MustRun(a.name, "--version")
			promptDirectly = a.startDirectly(env)
		} else {
			promptMember = a.startAsMember(env)
		}
	})
	random := bench.newRandom(0)
	timeDelivery := func(prompt promptFunc) time.Duration {
		marker := newMarker()
		startedAt := time.Now()
		prompt(marker)
		request, found := model.WaitForRequest(testenv.DefaultTimeout, func(request mockmodel.Request) bool {
			return strings.Contains(request.NewText, marker)
		})
		if !found {
			bench.Fatalf("timed out waiting for a model request from %s", a.name)
		}
		time.Sleep(time.Duration(300+random.IntN(100)) * time.Millisecond) // for the turn to end
		return request.ReceivedAt.Sub(startedAt)
	}
	// Two warm-up turns each.
	for _, prompt := range []promptFunc{promptDirectly, promptMember, promptDirectly, promptMember} {
		timeDelivery(prompt)
		time.Sleep(time.Second)
	}
	var direct, throughTeams series
	for range bench.rounds(12) {
		direct.addDuration(timeDelivery(promptDirectly))
		throughTeams.addDuration(timeDelivery(promptMember))
	}
	measurement := fmt.Sprintf("Delivery to %s %s", a.name, version[strings.LastIndex(version, " ")+1:])
	bench.addRow(measurement, "lower bound, without `teams`", direct, "ms")
	bench.addRow(measurement, "`teams send`", throughTeams, "ms")
}

func (a otherAgent) startAsMember(env *testenv.Env) promptFunc {
	const member = "recipient"
	file := newSleepingTeam(1)
	file.Members = []memberSpec{{Name: member, Agent: a.name}}
	env.MustRun("teams", "up", "-f", file.writeFile(env), "--teammate-mode", "headless", "--detach")
	waitUntilIdle(env, member)
	return func(text string) { env.MustRun("teams", "send", member, text) }
}

func startCodex(env *testenv.Env) promptFunc {
	client := startRPCClient(env, "codex", "app-server")
	client.callMethod("initialize", `{"clientInfo":{"name":"bench","version":"1"}}`)
	threadID := client.callMethod("thread/start", `{"cwd":%q}`, env.Project).Result.Thread.ID
	return func(text string) {
		client.callMethod("turn/start", `{"threadId":%q,"input":[{"type":"text","text":%q}]}`, threadID, text)
	}
}

func startGemini(env *testenv.Env) promptFunc {
	client := startRPCClient(env, "gemini", "--acp")
	client.callMethod("initialize", `{"protocolVersion":1,"clientCapabilities":{}}`)
	sessionID := client.callMethod("session/new", `{"cwd":%q,"mcpServers":[]}`, env.Project).Result.SessionID
	return func(text string) {
		client.callMethod("session/prompt", `{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, sessionID, text)
	}
}

func startOpenCode(env *testenv.Env) promptFunc {
	listener, err := net.Listen("tcp", "127.0.0.1:0") // to find a free port
	env.RequireNoError(err)
	env.RequireNoError(listener.Close())
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	baseURL := "http://127.0.0.1:" + port
	password := newMarker()
	listening := make(chan struct{}, 1)
	startServer(env.WithVars("OPENCODE_SERVER_PASSWORD="+password), func(line []byte) {
		if strings.Contains(string(line), "listening on "+baseURL) {
			listening <- struct{}{}
		}
	}, "opencode", "serve", "--hostname", "127.0.0.1", "--port", port)
	select {
	case <-listening:
	case <-time.After(testenv.DefaultTimeout):
		env.T.Fatalf("timed out waiting for opencode to listen on %s", baseURL)
	}
	postJSON := func(path, body string) []byte {
		request, err := http.NewRequest(http.MethodPost, baseURL+path, strings.NewReader(body))
		env.RequireNoError(err)
		request.SetBasicAuth("opencode", password)
		request.Header.Set("Content-Type", "application/json")
		response, err := (&http.Client{Timeout: testenv.DefaultTimeout}).Do(request)
		env.RequireNoError(err)
		defer response.Body.Close()
		responseBody, err := io.ReadAll(response.Body)
		env.RequireNoError(err)
		if response.StatusCode != http.StatusOK {
			env.T.Fatalf("opencode: POST %s: %s: %s", path, response.Status, responseBody)
		}
		return responseBody
	}
	var session struct {
		ID string `json:"id"`
	}
	env.RequireNoError(json.Unmarshal(postJSON("/session", `{"title":"bench"}`), &session))
	return func(text string) {
		postJSON("/session/"+session.ID+"/message", fmt.Sprintf(`{"parts":[{"type":"text","text":%q}]}`, text))
	}
}
