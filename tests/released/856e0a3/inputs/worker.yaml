# A client of the Services in ../dependencies. `kubesynth deps --suggest` finds its waits.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: shop}
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: "example.com/shop/worker:1"
          args: [--api, "http://api:8080"]
          env:
            - {name: QUEUE_URL, value: "redis://redis.dbaas/2"}
