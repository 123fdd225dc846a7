# Points the CLI's hosted commands at the trial's Management API.
name: trial
api_url: http://127.0.0.1:7070
dashboard_url: http://127.0.0.1:7070
project_host: localhost
