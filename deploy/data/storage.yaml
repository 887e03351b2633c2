# Holds /data/bundle, and by default the pictures and the tables to score.
# It needs a storage class that many nodes can mount and that has file locks, such as NFS.
# User 10001 must be able to write there: many such drivers ignore a pod's fsGroup.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wordsight-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
---
# The build job and the nightly build mirror one source, or each would undo the other's work.
apiVersion: v1
kind: ConfigMap
metadata:
  name: wordsight-gallery
data:
  PICTURES: /data/pictures
  WORDSIGHT_BUNDLE: /data/bundle
