package demo

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// scriptedMember is one member of the demo, in its own process.
type scriptedMember struct {
	service   *service.Service
	caller    identity.Caller
	stepDelay time.Duration
	printer   printer
}

// RunMember runs the script of caller until the team ends. Ctrl+C in the member's pane ends the team.
func RunMember(ctx context.Context, svc *service.Service, caller identity.Caller, stepDelay time.Duration) error {
	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt)
	defer stopSignals()
	member := &scriptedMember{service: svc, caller: caller, stepDelay: stepDelay, printer: newPrinter()}
	run := member.runTeammate
	if caller.Name == team.DefaultLeadName {
		run = member.runLead
	}
	err := run(ctx)
	switch {
	case ctx.Err() != nil:
		// A teammate may not end the run, but the interrupt is the user's request.
		return svc.EndRun(context.WithoutCancel(ctx), identity.System(), team.Outcome{Reason: "interrupted"})
	case errkind.KindOf(err) == errkind.NotFound: // the team has ended
		return nil
	}
	return err
}

func (m *scriptedMember) sleepSteps(ctx context.Context, stepCount int) error {
	select {
	case <-time.After(time.Duration(stepCount) * m.stepDelay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// runTeammate claims and completes tasks as they become ready.
func (m *scriptedMember) runTeammate(ctx context.Context) error {
	m.printer.printTitle(m.caller.Name + ": a scripted teammate")
	inbox, err := m.service.Store().Subscribe(store.InboxTopic(m.caller.Name))
	if err != nil {
		return err
	}
	defer inbox.Close()
	go m.printIncomingMessages(ctx, inbox)
	for {
		assignment, err := m.service.WaitAndClaimTask(ctx, m.caller, "")
		if err != nil {
			return err
		}
		if err := m.runTask(ctx, assignment.Task); err != nil {
			return err
		}
	}
}

// printIncomingMessages does not use WaitForMessages, which would report the member as idle.
func (m *scriptedMember) printIncomingMessages(ctx context.Context, inbox *store.Subscription) {
	for {
		_, err := m.service.ReceiveMessages(ctx, m.caller, func(messages []team.Message) error {
			for _, message := range messages {
				m.printer.printMessage("← "+message.From, message.Text)
			}
			return nil
		})
		logging.DebugOnError(err, "receive messages")
		select {
		case <-inbox.C:
		case <-ctx.Done():
			return
		}
	}
}

func (m *scriptedMember) runTask(ctx context.Context, task *team.Task) error {
	m.printer.printTaskStarted(task.ID, task.Subject+" (scripted)")
	scripted := scriptedTask{result: "The script has no steps for this task."} // the user added it
	script := buildScript()
	if index := slices.IndexFunc(script, func(candidate scriptedTask) bool { return candidate.Key == task.Metadata.Key }); index >= 0 {
		scripted = script[index]
	}
	for _, next := range scripted.steps {
		m.runStep(ctx, next)
		if err := m.sleepSteps(ctx, 1); err != nil {
			return err
		}
	}
	patch := team.TaskPatch{Status: string(team.Completed), Result: &scripted.result}
	if _, err := m.service.UpdateTask(ctx, m.caller, task.ID, patch); err != nil {
		return err
	}
	m.printer.printTaskCompleted(task.ID, scripted.result)
	return nil
}

// runStep prints a failed send and continues, because the user may have stopped the recipient.
func (m *scriptedMember) runStep(ctx context.Context, current step) {
	if current.recipient == "" {
		m.printer.printProgress(current.text)
		return
	}
	if _, err := m.service.SendMessage(ctx, m.caller, current.recipient, current.text); err != nil {
		m.printer.printProgress(fmt.Sprintf("Cannot send to %s: %v", current.recipient, err))
		return
	}
	m.printer.printMessage("→ "+current.recipient, current.text)
}
