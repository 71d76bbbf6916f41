package agent

// Origin says who wrote a Delivery.
type Origin struct {
	// Sender is the author of the latest message, or team.System for a task. It is not validated.
	Sender string `json:"sender,omitzero"`
	// UserText and OtherText divide Delivery.Text, if it has messages from the user. UserText has
	// only those and the delivery's ID, for an agent with a separate channel for the user's words.
	UserText  string `json:"userText,omitzero"`
	OtherText string `json:"otherText,omitzero"`
}
