//go:build testbeds && linux

package kubernetes_test

// An object has the fields that the tests read, of any kind of Kubernetes object.
type object struct {
	Kind     string
	Metadata struct {
		Name, DeletionTimestamp string
		Labels                  map[string]string
	}
	Spec struct {
		podSpec
		Template  *object
		ClusterIP string
		Ports     []port
	}
	Status struct {
		Phase      string
		Failed     int
		Conditions []struct{ Type, Status string }
	}
	Data      map[string]string
	Endpoints []struct {
		Addresses  []string
		Conditions struct{ Ready bool }
	}
}

type podSpec struct {
	NodeName        string
	SecurityContext struct{ RunAsUser, RunAsGroup, FSGroup int }
	Containers      []container
	Volumes         []volume
	Affinity        struct {
		PodAntiAffinity struct {
			RequiredDuringSchedulingIgnoredDuringExecution []struct {
				TopologyKey   string
				LabelSelector struct{ MatchLabels map[string]string }
			}
		}
	}
}

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   *struct{ FieldRef struct{ FieldPath string } }
	}
	Ports                                       []port
	StartupProbe, ReadinessProbe, LivenessProbe *probe
	Resources                                   struct{ Requests, Limits map[string]string }
	SecurityContext                             struct{ ReadOnlyRootFilesystem bool }
	VolumeMounts                                []struct {
		Name, MountPath string
		ReadOnly        bool
	}
}

type port struct {
	Name, Protocol      string
	Port, ContainerPort int
}

type probe struct {
	HTTPGet   *struct{ Path, Port string }
	TCPSocket *struct{ Port string }
}

type volume struct {
	Name                  string
	EmptyDir              *struct{}
	PersistentVolumeClaim *struct{ ClaimName string }
	ConfigMap             *struct{ Name string }
	Secret                *struct {
		SecretName  string
		DefaultMode uint32
	}
}

func (o object) has(condition string) bool {
	for _, c := range o.Status.Conditions {
		if c.Type == condition && c.Status == "True" {
			return true
		}
	}
	return false
}
