# lib/kube
