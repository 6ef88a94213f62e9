# The objects of held.yaml and paused.yaml before the shutdowns.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: held
  annotations:
    argocd.argoproj.io/tracking-id: shop:apps/Deployment:held/api
spec:
  replicas: 3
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
spec:
  replicas: 2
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
spec:
  replicas: 2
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
    whenScaled: Delete
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  namespace: held
spec:
  schedule: 0 0 29 2 *
  concurrencyPolicy: Allow
  suspend: false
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
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: held
spec:
  destination:
    name: in-cluster
  project: default
  syncPolicy:
    automated: {}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: held
spec:
  destination:
    name: in-cluster
  project: default
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: set
  namespace: held
  annotations:
    argocd.argoproj.io/tracking-id: root:argoproj.io/ApplicationSet:held/set
spec:
  generators: []
  ignoreApplicationDifferences:
  - jsonPointers:
    - /spec/source
  template:
    metadata:
      name: app
    spec:
      destination:
        name: in-cluster
      project: default
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: held
spec:
  interval: 1m
  prune: true
  sourceRef:
    kind: GitRepository
    name: repo
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: chart
  namespace: held
spec:
  chart:
    spec:
      chart: chart
      sourceRef:
        kind: GitRepository
        name: repo
  interval: 1m
  suspend: false
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: held
spec:
  scaleTargetRef:
    name: worker
  triggers:
  - metadata:
      timezone: UTC
    type: cron
