apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec:
  selector: {app: api}
  ports:
    - port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
      annotations:
        dependency.kyverno.io/wait-for: "mysql.dbaas:3306,redis.dbaas:6379"
    spec:
      containers:
        - {name: api, image: "example.com/shop/api:1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        dependency.kyverno.io/wait-for: "api:8080"
    spec:
      containers:
        - {name: web, image: "example.com/shop/web:1"}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: shop}
spec:
  schedule: "0 3 1 1 *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: report}
          annotations:
            dependency.kyverno.io/wait-for: "mysql.dbaas.svc.cluster.local:3306,smtp.example.com:587"
        spec:
          restartPolicy: OnFailure
          containers:
            - {name: report, image: "example.com/shop/report:1"}
