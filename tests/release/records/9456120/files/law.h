/* The control law of "campaign".
 *
 * Written by Armwright 0.1.0, format version 1. Export it again instead of editing it.
 * From "campaign.yaml", SHA-256 8112d3a77cd44c2d881acfb50f3d9a76552d56a0119c3db9807db0fca0da933f
 * From "two-link.yaml", SHA-256 599a6f2a3bbb0a4f657b4b62d507a6723c6bc6d4b89bc2a0717905c256a8cdc4
 *
 * Call law_init once, then law_step every LAW_PERIOD seconds.
 * Units are SI. The joints, in order:
 *   0  "shoulder"
 *   1  "elbow"
 */
#ifndef ARMWRIGHT_LAW_H
#define ARMWRIGHT_LAW_H

#ifdef __cplusplus
extern "C" {
#endif

#define LAW_JOINTS 2
#define LAW_PERIOD 0.002
/* The study assumed this many ticks from a measurement to its torque. */
#define LAW_DELAY_TICKS 1

typedef struct {
    double t; /* since the move began */
    double q[LAW_JOINTS];
    double qd[LAW_JOINTS]; /* the study has no velocity filter, so measure this */
    double torque[LAW_JOINTS]; /* what was applied over the last tick */
    double payload; /* not read */
} law_measured;

typedef struct {
    double q[LAW_JOINTS], qd[LAW_JOINTS], qdd[LAW_JOINTS];
} law_reference;

typedef struct {
    double demand[LAW_JOINTS];
    double torque[LAW_JOINTS]; /* the demand within the joints' limits: apply this */
} law_command;

typedef struct {
    double values[3];
} law_state;

/* Start afresh, with the arm standing still at q. */
void law_init(law_state *state, const double q[LAW_JOINTS]);

/* The study's move at time t. Another move is outside what the study verified. */
void law_move(double t, law_reference *reference);

/* One tick. Gives 0; or 1 if a torque is not finite, and then stop the arm and start afresh. */
int law_step(law_state *state, const law_measured *measured,
    const law_reference *reference, law_command *command);

#ifdef __cplusplus
}
#endif

#endif
