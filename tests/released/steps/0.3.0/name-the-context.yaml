changelog: No stack goes to the current context
edits:
  39f8a12/projects/plain-apps/app.py:
    '"1.35", deliver="terraform")': '"1.35", deliver="terraform", kubeconfig_context="plain")'
