// Command screenshot renders docs/review.png: a review team of real Claude Code in
// real tmux, with a scripted model. It requires the tests' dependencies, and Debian's
// chromium, fonts-dejavu-core and fonts-symbola.
package main

import (
	"fmt"
	"log"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

const columnCount, rowCount = 150, 45

func main() {
	scope := new(testenv.StandaloneT)
	err := testenv.RunStep(func() { takeScreenshot(scope) })
	scope.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func takeScreenshot(scope *testenv.StandaloneT) {
	model := mockmodel.NewServer(scriptReview)
	scope.Cleanup(model.Close)
	env := testenv.New(scope)
	env.UseTeams()
	env.UseClaude(model)

	// The tmux client draws the pane borders, so it runs in a pane of a second server, which is captured.
	runOuterTmux := func(args ...string) string { return env.MustRun("tmux", append([]string{"-L", "outer"}, args...)...) }
	env.WriteFile(env.Home+"/.tmux.conf", "set -g status off\nset -g focus-events on\nset -g default-terminal tmux-256color\n")
	runOuterTmux("new-session", "-d", "-x", strconv.Itoa(columnCount), "-y", strconv.Itoa(rowCount),
		`env -u TMUX -u TMUX_PANE teams up "Review the last commit" --preset review --teammate-mode tmux --permission-mode default`)
	env.WaitUntil("the lead's summary", func() bool { return strings.Contains(runOuterTmux("capture-pane", "-p"), "Nobody checked") })
	time.Sleep(2 * time.Second) // for spinners to stop
	capture := runOuterTmux("capture-pane", "-p", "-e", "-N")
	env.MustRun("teams", "down")

	path := filepath.Join(testenv.FindSourceRoot(), "docs", "review.png")
	env.RequireNoError(renderPNG(capture, env.Root, path))
	fmt.Println(path)
}
