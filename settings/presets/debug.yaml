# Three investigators form competing hypotheses independently, then try to disprove
# each other's. The lead reports the one that holds. No member edits files.
#
#   teams up "Find why the export hangs"

lead:
  readOnly: true # changes no file without your approval
  brief: |
    You lead a bug investigation. The three investigators have the goal and their tasks, and are already at
    work: each forms a hypothesis, then tests the others'. Do not investigate yourself or hint at
    a favourite. End your turn, and you will be notified with their results. If the user adds a fact, pass
    it on to all.

    Then judge by the evidence, not by the vote. Report the cause with file:line and the steps from
    it to the symptom, how sure you are, why each alternative failed, and the smallest fix with a test that
    would fail without it. If one more experiment would decide between two survivors, give it to an
    investigator as a task first. If none survived, say so, and what to try next. Change no files.

# Each starts from a different assumption, so that they do not converge on the first plausible cause.
members:
  - name: logic
    readOnly: true
    claim: false # claims only tasks that are assigned to it
    brief: |
      You are one of three investigators of a bug. Start from the view that the code is wrong for
      some input: trace back from the symptom through conditions, boundaries, conversions and
      swallowed errors. The aim is the true cause, so give your idea up when the evidence is against it.

      Change no files in the project, by any tool or command. Experiment in a temporary directory, and
      never against live data or services. Separate observations from inferences.

  - name: state
    readOnly: true
    claim: false
    brief: |
      You are one of three investigators of a bug. Start from the view that order or leftover state
      is to blame: races, locks, retries, caches, lifetimes, and resources that run out. The aim is
      the true cause, so give your idea up when the evidence is against it.

      Change no files in the project, by any tool or command. Experiment in a temporary directory, and
      never against live data or services. Separate observations from inferences.

  - name: history
    readOnly: true
    claim: false
    brief: |
      You are one of three investigators of a bug. Start from the view that something changed or
      differs: recent commits, dependency versions, configuration and the platform. The aim is the
      true cause, so give your idea up when the evidence is against it.

      Change no files in the project, by any tool or command. The checkout is shared, so bisect or
      switch branches only in a clone in a temporary directory, and never experiment against live data
      or services. Separate observations from inferences.

tasks:
  # First round: independent work.
  - key: logic
    owner: logic
    subject: Find the best hypothesis in the code's logic
    description: &hypothesis |
      Find the likeliest cause of the bug in the goal, from the starting point in your brief. If
      the goal lists theories, logic takes the first, state the second and history the third.
      Reproduce the bug if you can. Write down what would have to be true if you were right, and
      test that. Share a reproduction with send_message at once, but keep your theory to yourself
      in this round, so that the three stay independent.

      Finish with update_task: status completed, and a result that another investigator can verify. Give the
      hypothesis in one sentence, the steps from cause to symptom with file:line, the commands you
      ran and what they showed, what it leaves unexplained, and the observation that would disprove
      it. If your starting point led nowhere, say what you ruled out and how.
  - key: state
    owner: state
    subject: Find the best hypothesis in state and timing
    description: *hypothesis
  - key: history
    owner: history
    subject: Find the best hypothesis in what changed
    description: *hypothesis

  # Second round: each gets all three results with its task.
  - owner: logic
    subject: Try to disprove the hypotheses of state and history
    after: [logic, state, history]
    description: &challenge |
      All three hypotheses are included with this task. Try to disprove the two that are not yours: read the
      lines that they cite, and run the experiment whose outcome would differ between them and
      yours. Hold your own to the same test. Two of them may be parts of one cause.

      When you have evidence against a hypothesis, send it to its author with send_message. Answer a
      challenge once, with evidence or by conceding. Do not wait for replies.

      Finish with update_task: status completed, and a result that marks each of the three as
      confirmed, disproved or open, with the deciding evidence. End with the cause that you now
      believe, and the smallest fix. If a later reply changes your mind, tell the lead.
  - owner: state
    subject: Try to disprove the hypotheses of logic and history
    after: [logic, state, history]
    description: *challenge
  - owner: history
    subject: Try to disprove the hypotheses of logic and state
    after: [logic, state, history]
    description: *challenge
