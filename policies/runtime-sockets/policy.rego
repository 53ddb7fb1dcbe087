# METADATA
# title: Mounts no container runtime's socket
# description: >-
#   The runtime's socket starts any container on the node, even through a read-only mount. This is
#   for namespaces where other host paths are allowed; mounting a folder above the socket counts
#   too.
# custom:
#   severity: critical
#   remediation: mount a narrower path, and build images with a tool that needs no daemon
#   match: {kinds: [Pod]}
#   parameters:
#     sockets:
#       type: array
#       items: {type: string}
#       default:
#         - "/run/containerd/containerd.sock"
#         - "/run/cri-dockerd.sock"
#         - "/run/crio/crio.sock"
#         - "/run/docker.sock"
#         - "/run/dockershim.sock"
#         - "/run/k3s/containerd/containerd.sock"
#         - "/run/podman/podman.sock"
#       description: Where the sockets are on the nodes
package parapet.runtime_sockets

violation contains {"id": "socket", "message": message, "path": path, "value": mounted} if {
	is_array(input.main.spec.volumes)
	some index, volume in input.main.spec.volumes
	is_string(volume.hostPath.path)
	mounted := _canonical(volume.hostPath.path)
	_exposes_socket(mounted)
	message := sprintf(`volume "%s" exposes a container runtime's socket through %s`, [volume.name, volume.hostPath.path])
	path := sprintf("spec.volumes[%d].hostPath.path", [index])
}

_exposes_socket(mounted) if {
	some socket in input.parameters.sockets
	startswith(_canonical(socket), mounted)
}

# Ends in a slash, so that prefixes are whole segments. /var/run is a link to /run.
_canonical(path) := regex.replace(concat("", array.concat(["/"], segments)), `^/var/run/`, "/run/") if {
	segments := [concat("", [segment, "/"]) |
		some segment in split(path, "/")
		not segment in {"", "."}
	]
}
