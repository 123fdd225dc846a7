CREATE TABLE logs (
  id UUID DEFAULT generateUUIDv4(),
  timestamp DateTime64(3, 'UTC'),
  source String,
  event_message String,
  severity_text String,
  log_attributes Map(String, String)
) ENGINE = MergeTree ORDER BY timestamp
