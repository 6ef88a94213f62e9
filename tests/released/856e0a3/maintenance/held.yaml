# Workloads as `shutdown --pause-controllers` left them, for db.held and for smtp.example.com.
apiVersion: v1
kind: Namespace
metadata:
  name: held
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: held
  annotations:
    argocd.argoproj.io/tracking-id: shop:apps/Deployment:held/api
    kubesynth/maintenance: '{"version":2,"replicas":3,"heldFor":["db.held"],"since":"2026-12-31T21:43:43Z","paused":["Application","ApplicationSet"]}'
spec:
  replicas: 0
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
      annotations:
        dependency.kyverno.io/wait-for: db:80
    spec:
      containers:
      - name: main
        image: example.com/app:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 25%
      maxSurge: 25%
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: held
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: held
  annotations:
    kubesynth/maintenance: '{"version":2,"replicas":2,"heldFor":["db.held","smtp.example.com"],"since":"2026-12-31T21:43:43Z","paused":["Kustomization","ScaledObject"]}'
spec:
  replicas: 0
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
      annotations:
        dependency.kyverno.io/wait-for: db:80,smtp.example.com:25
    spec:
      containers:
      - name: main
        image: example.com/app:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 25%
      maxSurge: 25%
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue
  namespace: held
  labels:
    helm.toolkit.fluxcd.io/name: chart
    helm.toolkit.fluxcd.io/namespace: held
  annotations:
    kubesynth/maintenance: '{"version":2,"replicas":2,"heldFor":["db.held"],"since":"2026-12-31T21:43:43Z","whenScaled":"Delete","paused":["HelmRelease"]}'
spec:
  replicas: 0
  selector:
    matchLabels:
      app: queue
  template:
    metadata:
      labels:
        app: queue
      annotations:
        dependency.kyverno.io/wait-for: db:80
    spec:
      containers:
      - name: main
        image: example.com/app:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  volumeClaimTemplates:
  - kind: PersistentVolumeClaim
    apiVersion: v1
    metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      volumeMode: Filesystem
    status:
      phase: Pending
  serviceName: queue
  podManagementPolicy: OrderedReady
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      partition: 0
  revisionHistoryLimit: 10
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  namespace: held
  annotations:
    kubesynth/maintenance: '{"version":1,"suspend":false,"heldFor":["db.held"],"since":"2026-12-31T21:43:43Z"}'
spec:
  schedule: 0 0 29 2 *
  concurrencyPolicy: Allow
  suspend: true
  jobTemplate:
    metadata: {}
    spec:
      template:
        metadata:
          labels:
            app: report
          annotations:
            dependency.kyverno.io/wait-for: db:80
        spec:
          containers:
          - name: main
            image: example.com/app:1
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: IfNotPresent
          restartPolicy: Never
          terminationGracePeriodSeconds: 30
          dnsPolicy: ClusterFirst
          securityContext: {}
          schedulerName: default-scheduler
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 1
