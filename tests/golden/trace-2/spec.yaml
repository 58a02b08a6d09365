models:
  writer: {call: rules.reply}
facts:
  quoted: {expr: "note[3:]"}
generators:
  word: {model: writer, prompt: "Judge {{ note }}"}
checks:
  is_quoted: {expr: len(quoted) > 0, hard: true}
questions:
  ok: {expr: word == "fine", text: "Is it fine?"}
