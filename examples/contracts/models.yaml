models:
  reader:
    url: ${SOLVI_URL:-}              # such as http://127.0.0.1:8080/v1
    recording: replies.jsonl         # answers the example contracts while there is no URL
    model: ${SOLVI_MODEL:-local}
    api_key_env: SOLVI_API_KEY
    max_tokens: ${SOLVI_MAX_TOKENS:-100}
