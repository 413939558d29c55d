package link

// A host passes over members that it does not know. So it lists these in its [Describe], and the hub refuses what a host has not listed.
const (
	FeatureBases   = "bases"   // it heeds a [Wish]
	FeatureSchemas = "schemas" // it holds an agent to the schema of its launch
	FeatureUnder   = "under"   // it refuses a start outside the folders that this names
	FeatureLimits  = "limits"  // it holds a session to those of its [Account]
	FeaturePark    = "park"    // it heeds [Park], and a parked run leaves its place to another
)

// Features are those of this release's hosts.
var Features = []string{FeatureBases, FeatureSchemas, FeatureUnder, FeatureLimits, FeaturePark}
