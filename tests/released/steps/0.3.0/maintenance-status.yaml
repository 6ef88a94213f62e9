changelog: exits 1 if that service is held and a client runs
edits:
  856e0a3/commands.yaml:
    "maintenance status smtp.example.com": "maintenance status smtp.example.com --accept shop/report"
