USER-SUPPLIED VALUES:
controller:
  replicaCount: 2
storageClasses:
  - {name: hcloud-volumes, defaultStorageClass: true, reclaimPolicy: Retain}
