# For the Flink Kubernetes Operator. It expects:
#   kubectl create configmap annals-pipeline --from-file=docker/pipeline.yaml
#   kubectl create secret generic annals --from-literal=CATALOG_URI=... (and the other variables of that file)
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: annals
spec:
  image: annals
  flinkVersion: v2_1
  serviceAccount: flink
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "2"
    high-availability.type: kubernetes
    high-availability.storageDir: s3://state/annals/ha
    execution.checkpointing.dir: s3://state/annals/checkpoints
    execution.checkpointing.savepoint-dir: s3://state/annals/savepoints
    metrics.reporter.prometheus.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
  jobManager:
    resource: {memory: 2048m, cpu: 1}
  taskManager:
    resource: {memory: 4096m, cpu: 2}
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          env:
            - {name: ENABLE_BUILT_IN_PLUGINS, value: flink-s3-fs-presto-2.1.0.jar}
          envFrom:
            - secretRef: {name: annals}
          volumeMounts:
            - {name: pipeline, mountPath: /opt/annals}
      volumes:
        - name: pipeline
          configMap: {name: annals-pipeline}
  job:
    jarURI: local:///opt/flink/usrlib/annals.jar
    entryClass: io.annals.job.cli.ClusterMain
    args: [run, /opt/annals/pipeline.yaml]
    parallelism: 2
    upgradeMode: savepoint
    allowNonRestoredState: true
