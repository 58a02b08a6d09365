facts:
  area: {expr: width * height}
checks:
  fits: {expr: area <= limit, hard: true, then: {ok: no}}
questions:
  ok: {expr: "True", returns: area}
search:
  space: {domains: {width: [2, 3], height: [4, 5]}}
  objective: {fact: area}
  keep: 2
