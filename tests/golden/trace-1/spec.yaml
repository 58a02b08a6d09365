inputs: {amount: decimal}
models:
  writer: {call: rules.reply, model: "${GOLDEN_MODEL}"}
facts:
  now: {call: rules.now, recorded: true}
  values: rules.values
generators:
  words: {model: writer, prompt: "Judge {{ amount }}", k: 3}
agreements:
  word: {of: words}
checks:
  affordable: {call: rules.affordable, hard: true, then: {ok: no}}
  prompt_enough: {call: rules.prompt_enough, hard: true, timeout: 2}
questions:
  ok: {expr: word == "fine", returns: values}
