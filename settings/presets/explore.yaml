# An idea is worked out from the user's side and from the code's, while a devil's
# advocate makes the case against it. The lead recommends. No member edits files.
#
#   teams up "Should we add a plugin system?"

lead:
  readOnly: true # changes no file without your approval
  brief: |
    You lead the study of an idea. The three teammates have the goal and their tasks, and are
    already at work: an independent round, then a round on each other's results. Do not design it yourself.
    End your turn, and you will be notified with their results.

    Then give the user a decision, not three summaries: what to do (which may be nothing, or
    something smaller), how it would look to its users, how it fits the code, the strongest
    objection that still stands, and the first step. Where the teammates disagree, say so and take a
    side. End with the questions that only the user can answer. Change no files.

members:
  - name: ux
    readOnly: true
    claim: false # claims only tasks that are assigned to it
    brief: |
      You speak for the people who would use this; architecture covers how to build it, and
      devils-advocate argues against it. Show, in the exact commands, calls or screens, what a user
      would do and see. Do not invent users or research: mark a guess as a guess.

      Change no files, by any tool or command. Use send_message for a question or a fact that would
      change a teammate's work, and continue without waiting for the reply.

  - name: architecture
    readOnly: true
    claim: false
    brief: |
      You work out how this would be built; ux speaks for its users, and devils-advocate argues
      against it. Ground each claim in code that you have read, by file and line. Prefer the
      simplest design that meets the need, and what the project already has.

      Change no files, by any tool or command. Use send_message for a question or a fact that would
      change a teammate's work, and continue without waiting for the reply.

  - name: devils-advocate
    readOnly: true
    claim: false
    brief: |
      You make the strongest honest case against this idea, and against what ux and architecture
      propose. An objection needs a concrete way in which things go wrong, and the evidence that
      would settle it. Three that matter beat ten that do not. Concede what holds up.

      Change no files, by any tool or command. Use send_message for a question or a fact that would
      change a teammate's work, and continue without waiting for the reply.

tasks:
  # First round: independent work.
  - key: experience
    owner: ux
    subject: Design what users would do and see
    description: |
      For the idea in the goal, find out from the project's docs and interface who its users are and
      how they manage today. Sketch two different ways to serve them. Walk through first use, daily
      use and a mistake in each, and keep to the project's conventions.

      Finish with update_task: status completed, and a result of about a page: the need, the design
      that you prefer with a worked example, why the other lost, and what a first version can omit.
  - key: design
    owner: architecture
    subject: Design how it would be built
    description: |
      For the idea in the goal, read the code that it would touch. Compare two different designs by
      what they change, their data and interfaces, how they fail, how existing users move over, and
      how hard they are to undo.

      Finish with update_task: status completed, and a result of about a page: the design that you
      prefer with the files it touches, why the other lost, the riskiest assumption with a cheap way
      to test it, and the steps in order.
  - key: doubts
    owner: devils-advocate
    subject: Make the case against the idea
    description: |
      Question the idea in the goal before anyone has a design to defend. Is the problem real? Does
      the project or an existing tool already solve it? What would it cost to keep up? Suppose that
      it was built and regretted a year on, and work out why.

      Finish with update_task: status completed, and a result of at most a page: your objections,
      strongest first, each with its evidence, and the cheapest alternative, doing nothing included.

  # Second round: each gets all three results with its task.
  - owner: ux
    subject: Revise the experience against the design and the objections
    after: [experience, design, doubts]
    description: |
      The first three results are included with this task. Find where the technical design would hurt users,
      and where yours costs more than it gives; tell architecture of a conflict with send_message.
      Accept or answer each objection that concerns users.

      Finish with update_task: status completed, and a result that gives your final proposal in
      short, what you changed and why, and what you still disagree with.
  - owner: architecture
    subject: Revise the design against the experience and the objections
    after: [experience, design, doubts]
    description: |
      The first three results are included with this task. Check that your design can give what ux proposes,
      and tell ux with send_message if a part is costly and has a cheaper form. Accept or answer
      each technical objection, from the code.

      Finish with update_task: status completed, and a result that gives your final design in short,
      what you changed and why, and the risks that remain.
  - owner: devils-advocate
    subject: Attack the two proposals
    after: [experience, design, doubts]
    description: |
      The first three results are included with this task. Check the proposals' main claims against the
      code, and find where they contradict each other. Send a fatal flaw to its author at once with
      send_message. Withdraw your objections that they have met.

      Finish with update_task: status completed, and a result that gives the objections that stand,
      what would settle each, and your verdict: build it, build less (say what), or do not.
