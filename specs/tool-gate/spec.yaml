name: tool-gate
description: Allow an agent's proposed tool call, refuse it with reasons, or send it to a person.

inputs:
  user_text: str     # the user's own words: no tool's output, and nothing that a model wrote
  tool: str
  arguments: any     # an object, or JSON text as chat APIs give it

facts:
  call: gate.parsed_arguments
  policy:
    call: gate.policy_of
    with:
      tools:
        search_orders:
          arguments:                       # a JSON Schema for each
            query: {type: string, maxLength: 200}
            limit: {type: integer, minimum: 1}
          optional: [limit]
          at_most: {limit: 100}            # more is refused
        refund:
          arguments:
            order: {type: string, pattern: "^[A-Z]-[0-9]+$"}
            amount: {type: number, exclusiveMinimum: 0}
          at_most: {amount: 2000}
          alone_up_to: {amount: 200}       # more goes to a person
          quoted: [order, amount]          # a value that the user did not write goes to a person
        send_email:
          arguments:
            to: {type: array, items: {type: string, format: email}, minItems: 1, maxItems: 5}
            subject: {type: string, maxLength: 200}
            body: {type: string, maxLength: 5000}
          quoted: [to]
        close_account:
          arguments:
            account: {type: string}
          always_ask: true
  refused: {expr: not (known_tool and fits_schema and within_limits)}

checks:
  known_tool:
    expr: policy is not None
    reason: "there is no tool '{{ tool }}'"
    hard: true
    then: {decision: refuse}
  fits_schema: {call: gate.fits_schema, hard: true, then: {decision: refuse}}
  within_limits: {call: gate.within_limits, hard: true, then: {decision: refuse}}
  # These have no `then`, so a false one sends the call to a person.
  values_quoted: {call: gate.values_quoted, hard: true}
  needs_no_approval: {call: gate.needs_no_approval, hard: true}

questions:
  decision:
    text: May the agent make this call?
    options: [allow, refuse]
    expr: '"allow"'
    returns: call
