changelog: "`calico_docker_hub_credentials` is gone"
edits:
  39f8a12/projects/library/app.py:
    "    calico_docker_hub_credentials={\"username\": \"nobody\"},\n": ""
