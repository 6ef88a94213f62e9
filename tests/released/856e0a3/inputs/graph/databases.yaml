apiVersion: v1
kind: Namespace
metadata: {name: dbaas}
---
apiVersion: v1
kind: Service
metadata: {name: mysql, namespace: dbaas}
spec:
  selector: {app: mysql}
  ports:
    - port: 3306
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: mysql, namespace: dbaas}
spec:
  replicas: 1
  serviceName: mysql
  selector:
    matchLabels: {app: mysql}
  template:
    metadata:
      labels: {app: mysql}
    spec:
      containers:
        - {name: mysql, image: "mysql:8.4"}
---
apiVersion: v1
kind: Service
metadata: {name: redis, namespace: dbaas}
spec:
  selector: {app: redis}
  ports:
    - port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis, namespace: dbaas}
spec:
  replicas: 1
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      containers:
        - {name: redis, image: "redis:7"}
