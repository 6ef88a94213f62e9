{{- range .Values }}
---
{{ toJson . }}
{{- end }}
