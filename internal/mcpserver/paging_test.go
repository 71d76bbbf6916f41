package mcpserver

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/team"
)

func TestLongNextTaskArrivesWholeInPages(t *testing.T) {
	svc, ctx := createTeam(t), t.Context()
	description := strings.Repeat("é", 32<<10) + "END"
	specs := []team.TaskSpec{{Subject: "Short", Owner: "ann"}, {Subject: "Long", Description: description}}
	_, err := svc.CreateTasks(ctx, identity.User(), specs)
	requireNoError(t, err)
	handler := &toolHandler{service: svc, caller: identity.Member("ann")}
	page, err := handler.updateTask(ctx, updateTaskInput{ID: "1", Status: "completed"})
	pointer := regexp.MustCompile(`\n\[\d+ more bytes: call team_status with id "2" and offset (\d+)\]$`)
	var received string
	for {
		requireNoError(t, err)
		if len(page) > 25<<10 {
			t.Fatalf("a page has %d bytes", len(page))
		}
		received += pointer.ReplaceAllString(page, "")
		match := pointer.FindStringSubmatch(page)
		if match == nil {
			break
		}
		offset, parseErr := strconv.Atoi(match[1])
		requireNoError(t, parseErr)
		page, err = handler.getStatus(ctx, getStatusInput{ID: "2", Offset: offset})
	}
	if !strings.Contains(received, description) {
		t.Errorf("the pages have %d bytes, and lack the description", len(received))
	}
}

func TestOmittedPrerequisitesAreNamed(t *testing.T) {
	assignment := &team.Assignment{Task: &team.Task{ID: "401"}}
	for id := 1; id <= 400; id++ {
		assignment.Prerequisites = append(assignment.Prerequisites, &team.Task{ID: fmt.Sprint(id), Metadata: team.Metadata{Result: "x"}})
	}
	if text := prompt.FormatAssignment(assignment); !strings.Contains(text, "100 more prerequisites") || !strings.Contains(text, "399 400") {
		t.Errorf("the assignment does not name the omitted results: %s", text[len(text)-600:])
	}
}
