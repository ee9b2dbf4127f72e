apiVersion: v2
name: attuned
description: Sizes the CPU and memory of containers in place, from what their cgroups show
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [right-sizing, autoscaling, cgroup, ebpf]
