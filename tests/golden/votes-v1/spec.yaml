inputs:
  labels: list
  records: list
  queries: list
  database: {type: path, default: shop.sqlite}
agreements:
  label: {of: labels, key: solvi_cli.keys.label}
  record: {of: records, fields: [a, b]}
  sql: {of: queries, key: solvi_cli.keys.sql_rows, prefer: solvi_cli.keys.returns_rows}
checks:
  most_agree: {expr: sql_agreement >= 0.6, hard: true}
questions:
  labelled: {expr: "True", returns: label}
  extracted: {expr: "True", returns: record}
  queried: {expr: "True", returns: sql}
